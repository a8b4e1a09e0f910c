//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Only the eight old registers can address a store of AH.
#define OUT DI
#define STRIDE SI
#define LAST_OUT BX
#define TABLE CX
#define SHIFT DX
#define SRC BP

// A stream is the position of a word, and that word less the bits that are read, which
// leave it at the top. A one is planted at the bottom, so its trailing zeros count them.
#define LOAD(at, word) \
	MOVQ  (SRC)(at*1), word; \
	ORQ   $1, word;          \
	SHLXQ AX, word, word

#define OPEN(i, at, word) \
	MOVQ lanes+64(FP), AX;                   \
	MOVQ (lane__size*i+lane_stream)(AX), AX; \
	LEAQ -56(AX), at;                        \
	SHRQ $3, at;                             \
	NOTL AX;                                 \
	ANDL $7, AX;                             \
	INCL AX;                                 \
	LOAD(at, word)

#define ADVANCE(at, word) \
	TZCNTQ word, word; \
	MOVL   word, AX;   \
	SHRL   $3, word;   \
	ANDL   $7, AX;     \
	SUBQ   word, at;   \
	JCS    damaged;    \
	LOAD(at, word)

#define CLOSE(i, at, word) \
	TZCNTQ word, word;   \
	LEAQ   64(at*8), at; \
	SUBQ   word, at;     \
	MOVQ   at, (lane__size*i+lane_stream)(AX)

#define SYMBOL(word, place) \
	SHRXQ   SHIFT, word, AX;                       \
	MOVWLZX huffmanTable_entries(TABLE)(AX*2), AX; \
	SHLXQ   AX, word, word;                        \
	MOVB    AH, place

#define SYMBOLS(n) \
	SYMBOL(R12, n(OUT));           \
	SYMBOL(R13, n(OUT)(STRIDE*1)); \
	SYMBOL(R14, n(OUT)(STRIDE*2)); \
	SYMBOL(R15, n(LAST_OUT))

#define FIVE_SYMBOLS \
	SYMBOLS(0); \
	SYMBOLS(1); \
	SYMBOLS(2); \
	SYMBOLS(3); \
	SYMBOLS(4)

#define END_ROUND(symbols, again) \
	ADVANCE(R8, R12);        \
	ADVANCE(R9, R13);        \
	ADVANCE(R10, R14);       \
	ADVANCE(R11, R15);       \
	ADDQ $symbols, OUT;      \
	ADDQ $symbols, LAST_OUT; \
	CMPQ OUT, end-8(SP);     \
	JCS  again

// func decodeFour(t *huffmanTable, dst []byte, stride int, src []byte, lanes *[4]lane) bool
TEXT ·decodeFour(SB), NOSPLIT, $8-73
	MOVQ t+0(FP), TABLE
	MOVL $64, SHIFT
	SUBQ huffmanTable_log(TABLE), SHIFT
	MOVQ dst_base+8(FP), OUT
	MOVQ dst_len+16(FP), AX
	ADDQ OUT, AX
	MOVQ AX, end-8(SP)
	MOVQ stride+32(FP), STRIDE
	LEAQ (OUT)(STRIDE*2), LAST_OUT
	ADDQ STRIDE, LAST_OUT
	MOVQ src_base+40(FP), SRC
	OPEN(0, R8, R12)
	OPEN(1, R9, R13)
	OPEN(2, R10, R14)
	OPEN(3, R11, R15)
	CMPQ huffmanTable_log(TABLE), $const_shortCodeLength
	JLS  shortCodes
	PCALIGN $32

longCodes:
	FIVE_SYMBOLS
	END_ROUND(5, longCodes)
	JMP finished
	PCALIGN $32

shortCodes:
	FIVE_SYMBOLS
	SYMBOLS(5)
	END_ROUND(6, shortCodes)

finished:
	MOVQ lanes+64(FP), AX
	CLOSE(0, R8, R12)
	CLOSE(1, R9, R13)
	CLOSE(2, R10, R14)
	CLOSE(3, R11, R15)
	MOVB $1, ret+72(FP)
	RET

damaged:
	MOVB $0, ret+72(FP)
	RET
