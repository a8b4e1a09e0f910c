//go:build !purego

#include "textflag.h"

// START_RUN moves the hint to the next row when only the last runs are left.
#define START_RUN \
	CMPQ    CX, R12; \
	CMOVQEQ R11, BX

// END_RUN goes back to the label, or returns after the last run.
#define END_RUN(label) \
	ADDQ R8, DI;  \
	ADDQ R9, SI;  \
	ADDQ R10, BX; \
	DECQ CX;      \
	JNZ  label;   \
	VZEROUPPER;   \
	RET

#define TWO_SINGLES(load, store) \
	load  (SI), AX;        \
	load  (SI)(R9*1), DX;  \
	store AX, (DI);        \
	store DX, (DI)(R8*1);  \
	LEAQ  (SI)(R9*2), SI;  \
	LEAQ  (DI)(R8*2), DI

// SINGLES is the loops for runs that one move copies. Runs that lie close together need
// no hints, so they are copied four at a time until at most four are left.
#define SINGLES(label, close, apart, load, store) \
label:                        \
	CMPQ R10, $16;            \
	JHI  apart;               \
close:                        \
	CMPQ CX, $4;              \
	JLE  apart;               \
	TWO_SINGLES(load, store); \
	TWO_SINGLES(load, store); \
	SUBQ $4, CX;              \
	JMP  close;               \
apart:                        \
	START_RUN;                \
	PREFETCHT0 (BX);          \
	load       (SI), AX;      \
	store      AX, (DI);      \
	END_RUN(apart)

// PAIRS is the loop for runs from width to twice that: two moves that may overlap.
#define PAIRS(label, move, width, r0, r1) \
label:                               \
	START_RUN;                       \
	PREFETCHT0 (BX);                 \
	PREFETCHT0 -1(BX)(DX*1);         \
	move       (SI), r0;             \
	move       -width(SI)(DX*1), r1; \
	move       r0, (DI);             \
	move       r1, -width(DI)(DX*1); \
	END_RUN(label)

// func copyAhead(dst *byte, dstStride int, src *byte, srcStride, run, count int, hint, nextHint uintptr, hintStride, ahead int)
TEXT ·copyAhead(SB), NOSPLIT, $0-80
	MOVQ dst+0(FP), DI
	MOVQ dstStride+8(FP), R8
	MOVQ src+16(FP), SI
	MOVQ srcStride+24(FP), R9
	MOVQ run+32(FP), DX
	MOVQ count+40(FP), CX
	MOVQ hint+48(FP), BX
	MOVQ nextHint+56(FP), R11
	MOVQ hintStride+64(FP), R10
	MOVQ ahead+72(FP), R12

	CMPQ DX, $64
	JGT  over64
	CMPQ DX, $32
	JGT  over32
	CMPQ DX, $16
	JGT  over16
	CMPQ DX, $8
	JGT  over8
	JEQ  eight
	CMPQ DX, $4
	JGT  over4
	JEQ  four
	CMPQ DX, $2
	JGT  three
	JEQ  two

	SINGLES(one, oneClose, oneApart, MOVBLZX, MOVB)
	SINGLES(two, twoClose, twoApart, MOVWLZX, MOVW)
	SINGLES(four, fourClose, fourApart, MOVL, MOVL)
	SINGLES(eight, eightClose, eightApart, MOVQ, MOVQ)
	PAIRS(three, MOVW, 2, AX, R13)
	PAIRS(over4, MOVL, 4, AX, R13)
	PAIRS(over8, MOVQ, 8, AX, R13)
	PAIRS(over16, VMOVDQU, 16, X0, X1)
	PAIRS(over32, VMOVDQU, 32, Y0, Y1)

over64:
	SUBQ $64, DX

run:
	START_RUN
	XORL AX, AX

line:
	PREFETCHT0 (BX)(AX*1)
	VMOVDQU    (SI)(AX*1), Y0
	VMOVDQU    32(SI)(AX*1), Y1
	VMOVDQU    Y0, (DI)(AX*1)
	VMOVDQU    Y1, 32(DI)(AX*1)
	ADDQ       $64, AX
	CMPQ       AX, DX
	JLT        line

	// The last 64 bytes may overlap those before them.
	PREFETCHT0 (BX)(DX*1)
	PREFETCHT0 63(BX)(DX*1)
	VMOVDQU    (SI)(DX*1), Y0
	VMOVDQU    32(SI)(DX*1), Y1
	VMOVDQU    Y0, (DI)(DX*1)
	VMOVDQU    Y1, 32(DI)(DX*1)
	END_RUN(run)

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
