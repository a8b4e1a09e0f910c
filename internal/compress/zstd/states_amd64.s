//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SYMBOL AX
#define T BX
#define AT CX
#define STEP DX
#define OWNERS SI
#define OUT DI
#define NEXT R8
#define SYMBOLS R9
#define MOVES R10
#define MASK R11
#define LAST R12
#define STATE R13

#define FILL(i) \
	MOVBLZX (OWNERS)(AT*1), SYMBOL;     \
	ADDL    STEP, AT;                   \
	ANDL    MASK, AT;                   \
	MOVL    (NEXT)(SYMBOL*4), T;        \
	MOVQ    (SYMBOLS)(SYMBOL*8), STATE; \
	ADDQ    (MOVES)(T*8), STATE;        \
	INCL    T;                          \
	MOVL    T, (NEXT)(SYMBOL*4);        \
	MOVQ    STATE, (8*i)(OUT)

// func fillStates(t *stateTable, owners *[512]uint8, step int, next *[64]uint32, symbols *[64]state, moves *[2048]state)
TEXT ·fillStates(SB), NOSPLIT, $0-48
	MOVQ  t+0(FP), OUT
	MOVQ  stateTable_log(OUT), CX
	MOVL  $1, MASK
	SHLL  CX, MASK
	LEAQ  stateTable_states(OUT), OUT
	LEAQ  (OUT)(MASK*8), LAST
	DECL  MASK
	MOVQ  owners+8(FP), OWNERS
	MOVQ  step+16(FP), STEP
	MOVQ  next+24(FP), NEXT
	MOVQ  symbols+32(FP), SYMBOLS
	MOVQ  moves+40(FP), MOVES
	XORL  AT, AT
	PCALIGN $32

four:
	FILL(0)
	FILL(1)
	FILL(2)
	FILL(3)
	ADDQ $32, OUT
	CMPQ OUT, LAST
	JCS  four
	RET
