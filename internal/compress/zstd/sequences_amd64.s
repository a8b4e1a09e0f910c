//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// CODE gives a field's code in AX, and its place in R10 and width in R11.
#define CODE(field, scale, alphabet) \
	MOVL    field(SI), R10;                          \
	LEAL    1(R10)(R10*1), AX;                       \
	BSRL    AX, AX;                                  \
	ADDB    scale_bias(scale), AX;                   \
	MOVL    R10, DX;                                 \
	ANDL    $127, DX;                                \
	MOVBLZX scale_small(scale)(DX*1), R11;           \
	CMPL    DX, R10;                                 \
	CMOVLEQ R11, AX;                                 \
	MOVB    AX, (sequence_codes+alphabet)(SI);       \
	INCL    (4*const_maxSymbols*alphabet)(DI)(AX*4); \
	MOVBLZX scale_widths(scale)(AX*1), R11;          \
	BZHIL   R11, R10, R10

// func assignCodes(sequences []sequence, counts *[3][maxSymbols]uint32, literals, lengths *scale)
TEXT ·assignCodes(SB), NOSPLIT, $0-48
	MOVQ sequences_base+0(FP), SI
	MOVQ sequences_len+8(FP), CX
	MOVQ counts+24(FP), DI
	MOVQ literals+32(FP), R8
	MOVQ lengths+40(FP), R9

loop:
	CODE(sequence_literals, R8, const_literalsAlphabet)
	MOVL  R10, R12
	MOVL  R11, R13
	CODE(sequence_length, R9, const_lengthAlphabet)
	SHLXL R13, R10, R10
	ORL   R12, R10
	MOVL  R10, sequence_literals(SI)
	ADDL  R13, R11
	MOVB  R11, sequence_width(SI)
	MOVL  sequence_offset(SI), AX
	BSRL  AX, AX
	MOVB  AX, (sequence_codes+const_offsetAlphabet)(SI)
	INCL  (4*const_maxSymbols*const_offsetAlphabet)(DI)(AX*4)
	ADDQ  $sequence__size, SI
	DECQ  CX
	JNZ   loop
	RET

#define BITS R8
#define COUNT R9
#define OUT DI
#define TABLES R10

// ADD appends the low DX bits of a value, and overwrites AX.
#define ADD(value) \
	BZHIL DX, value, AX; \
	SHLXQ COUNT, AX, AX; \
	ORQ   AX, BITS;      \
	ADDL  DX, COUNT

#define FLUSH \
	MOVQ  BITS, (OUT);    \
	MOVL  COUNT, AX;      \
	ANDL  $7, COUNT;      \
	SUBL  COUNT, AX;      \
	SHRXQ AX, BITS, BITS; \
	SHRL  $3, AX;         \
	ADDQ  AX, OUT

// MOVE goes to a state that decodes to the sequence's code, and writes the way back.
#define MOVE(state, alphabet) \
	MOVBLZX (sequence_codes+alphabet)(SI), BX;                                 \
	MOVL    (fseTable__size*alphabet+fseTable_symbols)(TABLES)(BX*8), DX;      \
	ADDL    state, DX;                                                         \
	SHRL    $16, DX;                                                           \
	ADD(state);                                                                \
	SHRXL   DX, state, state;                                                  \
	ADDL    (fseTable__size*alphabet+fseTable_symbols+4)(TABLES)(BX*8), state; \
	MOVWLZX (fseTable__size*alphabet+fseTable_next)(TABLES)(state*2), state

// func writeStream(w *bitWriter, buf []byte, sequences []sequence, t *[3]fseTable, states *[3]uint32)
TEXT ·writeStream(SB), NOSPLIT, $0-72
	MOVQ   w+0(FP), AX
	MOVQ   buf_base+8(FP), OUT
	ADDQ   bitWriter_at(AX), OUT
	XORL   BITS, BITS
	XORL   COUNT, COUNT
	MOVQ   sequences_base+32(FP), CX
	MOVQ   sequences_len+40(FP), SI
	IMUL3Q $sequence__size, SI, SI
	LEAQ   -sequence__size(CX)(SI*1), SI
	MOVQ   t+56(FP), TABLES
	MOVQ   states+64(FP), R14
	MOVL   (4*const_literalsAlphabet)(R14), R11
	MOVL   (4*const_offsetAlphabet)(R14), R12
	MOVL   (4*const_lengthAlphabet)(R14), R13
	JMP    places

	// Three moves take up to 26 bits, and three places up to 16 + 16 + 23.
loop:
	MOVE(R12, const_offsetAlphabet)
	MOVE(R13, const_lengthAlphabet)
	MOVE(R11, const_literalsAlphabet)
	FLUSH

places:
	MOVBLZX sequence_width(SI), DX
	ADD(sequence_literals(SI))
	MOVBLZX (sequence_codes+const_offsetAlphabet)(SI), DX
	ADD(sequence_offset(SI))
	FLUSH
	SUBQ    $sequence__size, SI
	CMPQ    SI, CX
	JCC     loop

	MOVL R11, (4*const_literalsAlphabet)(R14)
	MOVL R12, (4*const_offsetAlphabet)(R14)
	MOVL R13, (4*const_lengthAlphabet)(R14)
	MOVQ w+0(FP), AX
	SUBQ buf_base+8(FP), OUT
	MOVQ OUT, bitWriter_at(AX)
	MOVQ BITS, bitWriter_bits(AX)
	MOVQ COUNT, bitWriter_count(AX)
	RET
