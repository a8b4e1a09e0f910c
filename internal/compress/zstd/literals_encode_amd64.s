//go:build !purego

#include "textflag.h"

#define OUT DI
#define LITERALS SI
#define LEFT CX
#define CODEWORDS BX
#define BITS R8 // the newest at the top; the four at the bottom are noise
#define COUNT R9 // in its low byte

#define PUT(codeword) \
	SHRXQ codeword, BITS, BITS; \
	ORQ   codeword, BITS;       \
	ADDL  codeword, COUNT

#define LITERAL(back) \
	MOVBLZX -back(LITERALS)(LEFT*1), AX; \
	MOVQ    (CODEWORDS)(AX*8), AX;       \
	PUT(AX)

#define FLUSH \
	MOVBLZX COUNT, DX;       \
	NEGL    COUNT;           \
	SHRXQ   COUNT, BITS, AX; \
	MOVQ    AX, (OUT);       \
	MOVL    DX, COUNT;       \
	ANDL    $7, COUNT;       \
	SHRL    $3, DX;          \
	ADDQ    DX, OUT

// func encodeStream(buf, literals []byte, codewords *[256]uint64) int
TEXT ·encodeStream(SB), NOSPLIT, $0-64
	MOVQ buf_base+0(FP), OUT
	MOVQ literals_base+24(FP), LITERALS
	MOVQ literals_len+32(FP), LEFT
	MOVQ codewords+48(FP), CODEWORDS
	XORL BITS, BITS
	XORL COUNT, COUNT
	JMP  more
	PCALIGN $32

four:
	LITERAL(1)
	LITERAL(2)
	LITERAL(3)
	LITERAL(4)
	FLUSH
	SUBQ $4, LEFT

more:
	CMPQ LEFT, $4
	JGE  four

one:
	TESTQ LEFT, LEFT
	JZ    end
	LITERAL(1)
	DECQ  LEFT
	JMP   one

end:
	MOVQ $0x8000000000000001, AX
	PUT(AX)
	FLUSH
	CMPL COUNT, $1
	SBBQ $-1, OUT
	SUBQ buf_base+0(FP), OUT
	MOVQ OUT, ret+56(FP)
	RET
