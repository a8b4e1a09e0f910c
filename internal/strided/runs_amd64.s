//go:build !purego

#include "textflag.h"

// func copyAhead(dst *byte, dstStride int, src *byte, srcStride, run, count int, hint uintptr, hintStride int)
TEXT ·copyAhead(SB), NOSPLIT, $0-64
	MOVQ dst+0(FP), DI
	MOVQ dstStride+8(FP), R8
	MOVQ src+16(FP), SI
	MOVQ srcStride+24(FP), R9
	MOVQ run+32(FP), DX
	MOVQ count+40(FP), CX
	MOVQ hint+48(FP), BX
	MOVQ hintStride+56(FP), R10
	SUBQ $64, DX

run:
	XORL AX, AX
	JMP  check

line:
	PREFETCHT0 (BX)(AX*1)
	VMOVDQU    (SI)(AX*1), Y0
	VMOVDQU    32(SI)(AX*1), Y1
	VMOVDQU    Y0, (DI)(AX*1)
	VMOVDQU    Y1, 32(DI)(AX*1)
	ADDQ       $64, AX

check:
	CMPQ AX, DX
	JLT  line

	// The last 64 bytes may overlap those before them.
	PREFETCHT0 (BX)(DX*1)
	PREFETCHT0 63(BX)(DX*1)
	VMOVDQU    (SI)(DX*1), Y0
	VMOVDQU    32(SI)(DX*1), Y1
	VMOVDQU    Y0, (DI)(DX*1)
	VMOVDQU    Y1, 32(DI)(DX*1)
	ADDQ       R8, DI
	ADDQ       R9, SI
	ADDQ       R10, BX
	DECQ       CX
	JNZ        run
	VZEROUPPER
	RET

// PAIR copies BX bytes, from width to twice that, as two moves that may overlap.
#define PAIR(move, width, r0, r1) \
	move (SI), r0;             \
	move -width(SI)(BX*1), r1; \
	move r0, (DI);             \
	move r1, -width(DI)(BX*1); \
	JMP advance

// func copyStreaming(dst *byte, dstStride int, src *byte, srcStride, run, count int)
TEXT ·copyStreaming(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), R10
	MOVQ dstStride+8(FP), R8
	MOVQ src+16(FP), R11
	MOVQ srcStride+24(FP), R9
	MOVQ run+32(FP), DX
	MOVQ count+40(FP), CX

run:
	MOVQ R10, DI
	MOVQ R11, SI
	MOVQ DX, AX
	MOVQ DI, BX
	NEGQ BX
	ANDQ $63, BX
	JZ   line

	// A cache line that the run only shares gets its BX bytes by ordinary stores.
partial:
	CMPQ BX, $32
	JLT  under32
	PAIR(VMOVDQU, 32, Y0, Y1)

under32:
	CMPQ BX, $16
	JLT  under16
	PAIR(VMOVDQU, 16, X0, X1)

under16:
	CMPQ BX, $8
	JLT  under8
	PAIR(MOVQ, 8, R12, R13)

under8:
	CMPQ BX, $4
	JLT  under4
	PAIR(MOVL, 4, R12, R13)

under4:
	CMPQ BX, $2
	JLT  under2
	PAIR(MOVW, 2, R12, R13)

under2:
	PAIR(MOVB, 1, R12, R13)

advance:
	ADDQ BX, SI
	ADDQ BX, DI
	SUBQ BX, AX
	JMP  rest

line:
	VMOVDQU  (SI), Y0
	VMOVDQU  32(SI), Y1
	VMOVNTDQ Y0, (DI)
	VMOVNTDQ Y1, 32(DI)
	ADDQ     $64, SI
	ADDQ     $64, DI
	SUBQ     $64, AX

rest:
	CMPQ  AX, $64
	JGE   line
	MOVQ  AX, BX
	TESTQ AX, AX
	JNZ   partial

	ADDQ R8, R10
	ADDQ R9, R11
	DECQ CX
	JNZ  run
	VZEROUPPER
	RET

// func fence()
TEXT ·fence(SB), NOSPLIT, $0-0
	SFENCE
	RET
