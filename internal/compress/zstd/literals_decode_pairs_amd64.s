//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define TABLE CX
#define SHIFT DX

#define LANE(i, field) (lane__size*i+field)(AX)

// Streams are held as in decodeFour, but by address, as no register is left for src.
#define LOAD(at, word) \
	MOVQ  (at), word; \
	ORQ   $1, word;   \
	SHLXQ AX, word, word

#define OPEN(i, at, word, out) \
	MOVQ lanes+56(FP), AX;         \
	MOVQ LANE(i, lane_out), out;   \
	ADDQ dst_base+8(FP), out;      \
	MOVQ LANE(i, lane_stream), AX; \
	LEAQ -56(AX), at;              \
	SHRQ $3, at;                   \
	ADDQ src_base+32(FP), at;      \
	NOTL AX;                       \
	ANDL $7, AX;                   \
	INCL AX;                       \
	LOAD(at, word)

#define ADVANCE(at, word) \
	TZCNTQ word, word; \
	MOVL   word, AX;   \
	SHRL   $3, word;   \
	ANDL   $7, AX;     \
	SUBQ   word, at;   \
	LOAD(at, word)

#define CLOSE(i, at, word, out) \
	TZCNTQ word, word;               \
	SUBQ   src_base+32(FP), at;      \
	LEAQ   64(at*8), at;             \
	SUBQ   word, at;                 \
	MOVQ   at, LANE(i, lane_stream); \
	SUBQ   dst_base+8(FP), out;      \
	MOVQ   out, LANE(i, lane_out)

// PAIR stores a whole entry, and the next overwrites all but its symbols.
#define PAIR(word, out) \
	SHRXQ   SHIFT, word, AX;    \
	VMOVD   (TABLE)(AX*4), X0;  \
	MOVWLZX 2(TABLE)(AX*4), AX; \
	SHLXQ   AX, word, word;     \
	VMOVD   X0, (out);          \
	MOVBLZX AH, AX;             \
	ADDQ    AX, out

#define PAIRS \
	PAIR(R12, BX); \
	PAIR(R13, BP); \
	PAIR(R14, SI); \
	PAIR(R15, DI)

// func decodePairs(table *pairTable, dst, src []byte, lanes *[4]lane, rounds int)
TEXT ·decodePairs(SB), NOSPLIT, $8-72
	MOVQ table+0(FP), TABLE
	MOVL $(64-const_maxCodeLength), SHIFT
	MOVQ rounds+64(FP), AX
	MOVQ AX, left-8(SP)
	OPEN(0, R8, R12, BX)
	OPEN(1, R9, R13, BP)
	OPEN(2, R10, R14, SI)
	OPEN(3, R11, R15, DI)
	PCALIGN $32

round:
	PAIRS
	PAIRS
	PAIRS
	PAIRS
	PAIRS
	ADVANCE(R8, R12)
	ADVANCE(R9, R13)
	ADVANCE(R10, R14)
	ADVANCE(R11, R15)
	SUBL $1, left-8(SP)
	JNZ  round

	MOVQ lanes+56(FP), AX
	CLOSE(0, R8, R12, BX)
	CLOSE(1, R9, R13, BP)
	CLOSE(2, R10, R14, SI)
	CLOSE(3, R11, R15, DI)
	RET
