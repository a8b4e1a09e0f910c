//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define T AX
#define WORD_BITS BX
#define UNREAD CX // bits of WORD_BITS
#define COUNT DX
#define STREAM SI // a backStream
#define WEIGHTS DI
#define TABLE R8
#define SRC R9
#define START R10
#define FIRST R11
#define SECOND R12

// MOVE takes a state to the next one, or jumps if the stream has too few bits for that.
#define MOVE(state, exhausted) \
	MOVBLZX state, T;             \
	SUBL    T, UNREAD;            \
	SUBQ    T, STREAM;            \
	CMPQ    STREAM, START;        \
	JLT     exhausted;            \
	SHRXQ   UNREAD, WORD_BITS, T; \
	BZHIL   state, T, T;          \
	SHRL    $16, state;           \
	ADDL    T, state;             \
	MOVQ    stateTable_states(TABLE)(state*8), state

#define PUT(state, offset) \
	RORXQ $const_leastShift, state, T; \
	MOVB  T, offset(WEIGHTS)(COUNT*1)

// func decodeWeights(weights *[256]uint8, t *stateTable, src []byte, start int, stream backStream, first, second int) int
TEXT ·decodeWeights(SB), NOSPLIT, $0-80
	MOVQ weights+0(FP), WEIGHTS
	MOVQ t+8(FP), TABLE
	MOVQ src_base+16(FP), SRC
	MOVQ start+40(FP), START
	SHLQ $3, START
	MOVQ stream+48(FP), STREAM
	MOVQ first+56(FP), FIRST
	MOVQ stateTable_states(TABLE)(FIRST*8), FIRST
	MOVQ second+64(FP), SECOND
	MOVQ stateTable_states(TABLE)(SECOND*8), SECOND
	XORL COUNT, COUNT
	PCALIGN $32

pair:
	MOVQ STREAM, T
	SHRQ $3, T
	MOVQ -7(SRC)(T*1), WORD_BITS
	MOVL STREAM, UNREAD
	ORL  $56, UNREAD
	PUT(FIRST, 0)
	PUT(SECOND, 1)
	ADDL $2, COUNT
	MOVE(FIRST, done)
	MOVE(SECOND, oneMore)
	CMPL COUNT, $254
	JCS  pair
	MOVQ $0, ret+72(FP)
	RET

oneMore:
	PUT(FIRST, 0)
	INCL COUNT

done:
	MOVQ COUNT, ret+72(FP)
	RET

#define SYMBOLS BX // what is left of one word of a set
#define LENGTH CX // of the codes of this weight
#define SIZE DX // in bytes, of the entries of one symbol
#define SET SI
#define OUT DI
#define BASE R8 // the entry of the first symbol of the word
#define AT R9

// func fillEntries(t *huffmanTable, sets *[16]symbolSet)
TEXT ·fillEntries(SB), NOSPLIT, $0-16
	MOVQ t+0(FP), OUT
	MOVQ huffmanTable_log(OUT), LENGTH
	LEAQ huffmanTable_entries(OUT), OUT
	MOVQ sets+8(FP), SET
	ADDQ $32, SET // Symbols of weight 0 have no code.
	MOVL $2, SIZE

weight:
	MOVL LENGTH, BASE

word:
	MOVQ  (SET), SYMBOLS
	TESTQ SYMBOLS, SYMBOLS
	JZ    nextWord
	PCALIGN $32

symbol:
	// What a store writes too much is overwritten by the next symbol.
	TZCNTQ       SYMBOLS, T
	SHLL         $8, T
	ADDL         BASE, T
	VMOVD        T, X0
	VPBROADCASTW X0, Y0
	MOVQ         OUT, AT
	ADDQ         SIZE, OUT

store:
	VMOVDQU Y0, (AT)
	ADDQ    $32, AT
	CMPQ    AT, OUT
	JCS     store
	BLSRQ   SYMBOLS, SYMBOLS
	JNZ     symbol

nextWord:
	ADDQ $8, SET
	ADDL $(64<<8), BASE
	CMPL BASE, $(256<<8)
	JCS  word
	ADDL SIZE, SIZE
	DECL LENGTH
	JNZ  weight
	VZEROUPPER
	RET
