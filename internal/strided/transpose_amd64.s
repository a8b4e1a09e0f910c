//go:build !purego

#include "textflag.h"

#define DST DI
#define SRC SI
#define DST_STRIDE R8
#define SRC_STRIDE R9
#define TO R10
#define FROM R11
#define AT AX
#define ACROSS CX
#define DOWN DX

#define LOAD(a, b) \
	MOVOU (AT), a;               \
	MOVOU (AT)(SRC_STRIDE*1), b; \
	LEAQ  (AT)(SRC_STRIDE*2), AT

#define STORE(a, b) \
	MOVOU a, (TO);               \
	MOVOU b, (TO)(DST_STRIDE*1); \
	LEAQ  (TO)(DST_STRIDE*2), TO

// WEAVE interleaves the low halves of two registers in the first, and the high in the second.
#define WEAVE(low, high, a, b) \
	MOVO a, X8; \
	low  b, a;  \
	high b, X8; \
	MOVO X8, b

#define WEAVE2(a, b) WEAVE(PUNPCKLWL, PUNPCKHWL, a, b)
#define WEAVE4(a, b) WEAVE(PUNPCKLLQ, PUNPCKHLQ, a, b)
#define WEAVE8(a, b) WEAVE(PUNPCKLQDQ, PUNPCKHQDQ, a, b)

// func transposeSquares(dst *byte, dstStride int, src *byte, srcStride, size, across, down int)
TEXT ·transposeSquares(SB), NOSPLIT, $0-56
	MOVQ dst+0(FP), DST
	MOVQ dstStride+8(FP), DST_STRIDE
	MOVQ src+16(FP), SRC
	MOVQ srcStride+24(FP), SRC_STRIDE
	MOVQ size+32(FP), BX
	MOVQ across+40(FP), ACROSS

column:
	MOVQ DST, TO
	MOVQ SRC, FROM
	MOVQ down+48(FP), DOWN

square:
	MOVQ FROM, AT
	LOAD(X0, X1)
	CMPQ BX, $4
	JEQ  fours
	JLT  twos
	WEAVE8(X0, X1)
	STORE(X0, X1)
	JMP  next

twos:
	LOAD(X2, X3)
	LOAD(X4, X5)
	LOAD(X6, X7)
	WEAVE2(X0, X1)
	WEAVE2(X2, X3)
	WEAVE2(X4, X5)
	WEAVE2(X6, X7)
	WEAVE4(X0, X2)
	WEAVE4(X1, X3)
	WEAVE4(X4, X6)
	WEAVE4(X5, X7)
	WEAVE8(X0, X4)
	WEAVE8(X2, X6)
	WEAVE8(X1, X5)
	WEAVE8(X3, X7)
	STORE(X0, X4)
	STORE(X2, X6)
	STORE(X1, X5)
	STORE(X3, X7)
	JMP next

fours:
	LOAD(X2, X3)
	WEAVE4(X0, X1)
	WEAVE4(X2, X3)
	WEAVE8(X0, X2)
	WEAVE8(X1, X3)
	STORE(X0, X2)
	STORE(X1, X3)

next:
	ADDQ $16, FROM
	DECQ DOWN
	JNZ  square

	// AT has passed the last of the source's rows that this column of squares reads.
	SUBQ FROM, AT
	LEAQ 16(SRC)(AT*1), SRC
	ADDQ $16, DST
	DECQ ACROSS
	JNZ  column
	RET
