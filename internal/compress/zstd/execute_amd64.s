//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define LITERALS AX
#define T BX
#define U CX
#define LENGTH DX
#define V BP
#define LITERAL SI
#define OUT DI
#define DISTANCE R8 // the newest of the recent distances
#define OLDER R9
#define OLDEST R10
#define STREAM R11 // a backStream, counted from address 0
#define LITERALS_STATE R12
#define LENGTH_STATE R13
#define OFFSET_STATE R14
#define D R15

#define PROGRESS(field) (decoder_progress+field)(D)

// WORD_BITS loads the word that holds the next 56 bits, and sets LENGTH to how many
// of its bits are unread.
#define WORD_BITS \
	MOVQ STREAM, T;      \
	SHRQ $3, T;          \
	MOVQ -7(T), T;       \
	MOVL STREAM, LENGTH; \
	ORL  $56, LENGTH

// TAKE leaves the next n bits at the low end of a register.
#define TAKE(n, to) \
	SUBL  n, LENGTH;           \
	SHRXQ LENGTH, T, to;       \
	SUBQ  n, STREAM;           \
	CMPQ  STREAM, first-8(SP); \
	JCS   damaged

// VALUE adds the low bits of U to the least value of a state, and leaves their number in V.
#define VALUE(state, to) \
	RORXQ $8, state, V; \
	BZHIQ V, U, to;     \
	SHRXQ V, U, U;      \
	SHRQ  $24, V;       \
	ADDL  V, to

// MOVE goes to the state that the low bits of T choose.
#define MOVE(state, alphabet) \
	BZHIL state, T, V; \
	SHRXL state, T, T; \
	SHRL  $16, state;  \
	ADDL  V, state;    \
	MOVQ  (decoder_tables+stateTable__size*alphabet)(D)(state*8), state

#define COPY(offset) \
	VMOVDQU offset(U), Y0; \
	VMOVDQU Y0, offset(T)

// func execute(d *decoder, dst, src, literals []byte, start int, patterns *[16]lz77.Pattern) bool
TEXT ·execute(SB), NOSPLIT, $40-97
	MOVQ d+0(FP), D
	MOVQ src_base+32(FP), STREAM
	MOVQ start+80(FP), T
	ADDQ STREAM, T
	SHLQ $3, T
	MOVQ T, first-8(SP)
	SHLQ $3, STREAM
	ADDQ PROGRESS(progress_stream), STREAM
	MOVQ dst_base+8(FP), OUT
	MOVQ dst_len+16(FP), T
	LEAQ -const_overrun(OUT)(T*1), T
	MOVQ T, limit-16(SP)
	SUBQ $96, T
	MOVQ T, wideLimit-24(SP)
	ADDQ PROGRESS(progress_out), OUT
	MOVQ literals_base+56(FP), LITERAL
	MOVQ literals_len+64(FP), T
	ADDQ LITERAL, T
	MOVQ T, literalsEnd-32(SP)
	ADDQ PROGRESS(progress_used), LITERAL
	MOVQ PROGRESS(progress_left), T
	MOVQ T, left-40(SP)
	MOVQ decoder_recent(D), DISTANCE
	MOVQ decoder_recent+8(D), OLDER
	MOVQ decoder_recent+16(D), OLDEST
	MOVQ PROGRESS(progress_current+8*const_literalsAlphabet), LITERALS_STATE
	MOVQ PROGRESS(progress_current+8*const_lengthAlphabet), LENGTH_STATE
	MOVQ PROGRESS(progress_current+8*const_offsetAlphabet), OFFSET_STATE
	PCALIGN $64

sequence:
	DECQ left-40(SP)
	JLE  last

decode:
	// The sum of the states has the bits of all three moves in AL, and of the values in AH.
	WORD_BITS
	LEAQ    (LITERALS_STATE)(LENGTH_STATE*1), AX
	ADDQ    OFFSET_STATE, AX
	MOVBLZX AH, U
	MOVBLZX AL, V
	ADDL    U, V
	CMPL    V, $56
	JHI     twoLoads
	TAKE(V, T)
	SHRXQ   AX, T, U

split:
	VALUE(LITERALS_STATE, LITERALS)
	VALUE(LENGTH_STATE, LENGTH)
	RORXQ $8, OFFSET_STATE, V
	BZHIQ V, U, U
	SHRQ  $24, V
	ADDL  V, U
	MOVE(OFFSET_STATE, const_offsetAlphabet)
	MOVE(LENGTH_STATE, const_lengthAlphabet)
	MOVE(LITERALS_STATE, const_literalsAlphabet)

	// Offsets 1 to 3 are the recent distances, counted from the second if no literals
	// come first. The one that is then left over gives 0 here.
	LEAQ    -3(U), T
	CMPL    LITERALS, $1
	ADCQ    $0, U
	CMPQ    U, $3
	CMOVQEQ OLDEST, T
	CMOVQCC OLDER, OLDEST
	CMPQ    U, $2
	CMOVQEQ OLDER, T
	CMOVQCS DISTANCE, T
	CMOVQCC DISTANCE, OLDER
	MOVQ    T, DISTANCE
	TESTQ   T, T
	JZ      oneLess

check:
	// T and U are where the match goes to and comes from.
	LEAQ    (OUT)(LITERALS*1), T
	LEAQ    (T)(LENGTH*1), V
	CMPQ    V, limit-16(SP)
	JGT     pending
	LEAQ    (LITERAL)(LITERALS*1), U
	CMPQ    U, literalsEnd-32(SP)
	JHI     pending
	CMPQ    DISTANCE, decoder_window(D)
	JHI     damaged
	MOVQ    T, U
	SUBQ    DISTANCE, U
	CMPQ    U, dst_base+8(FP)
	JLT     pending
	VMOVDQU (LITERAL), Y0
	VMOVDQU Y0, (OUT)
	CMPL    LITERALS, $32
	JHI     manyLiterals

match:
	ADDQ LITERALS, LITERAL
	MOVQ V, OUT
	CMPL LENGTH, $32
	JHI  long
	CMPQ LENGTH, DISTANCE
	JHI  near
	COPY(0)
	JMP  sequence

long:
	CMPQ DISTANCE, $32
	JLS  near
	CMPQ OUT, wideLimit-24(SP)
	JGT  narrow

wide:
	// Copying too much costs less than a mispredicted branch.
	COPY(0)
	COPY(32)
	COPY(64)
	COPY(96)
	SUBQ $-128, U
	SUBQ $-128, T
	CMPQ T, OUT
	JCS  wide
	JMP  sequence

narrow:
	COPY(0)
	ADDQ $32, U
	ADDQ $32, T
	CMPQ T, OUT
	JCS  narrow
	JMP  sequence

near:
	// One register holds the pattern, so no load waits for a store.
	VMOVDQU     (U), Y0
	MOVQ        DISTANCE, V
	CMPL        V, $16
	JCC         repeat
	SHLL        $6, V
	ADDQ        patterns+88(FP), V
	VINSERTI128 $1, X0, Y0, Y0
	VPSHUFB     (V), Y0, Y0
	MOVQ        32(V), V

repeat:
	VMOVDQU Y0, (T)
	ADDQ    V, T
	CMPQ    T, OUT
	JCS     repeat
	JMP     sequence

manyLiterals:
	MOVL $32, V

copyLiterals:
	VMOVDQU (LITERAL)(V*1), Y0
	VMOVDQU Y0, (OUT)(V*1)
	ADDL    $32, V
	CMPL    V, LITERALS
	JCS     copyLiterals
	LEAQ    (T)(LENGTH*1), V
	JMP     match

oneLess:
	MOVQ OLDER, DISTANCE
	DECQ DISTANCE
	JNZ  check

damaged:
	MOVB $0, ret+96(FP)
	VZEROUPPER
	RET

twoLoads:
	CMPL    U, $56
	JHI     damaged
	MOVL    U, V
	TAKE(V, U)
	WORD_BITS
	MOVBLZX AL, V
	TAKE(V, T)
	JMP     split

last:
	JLT finished

	// No moves follow the last sequence.
	ANDQ $-256, LITERALS_STATE
	ANDQ $-256, LENGTH_STATE
	ANDQ $-256, OFFSET_STATE
	JMP  decode

finished:
	XORL LENGTH, LENGTH

pending:
	MOVQ LITERALS, PROGRESS(progress_pending)
	MOVQ LENGTH, PROGRESS(progress_pending+8)
	MOVQ DISTANCE, PROGRESS(progress_pending+16)
	MOVQ src_base+32(FP), T
	SHLQ $3, T
	SUBQ T, STREAM
	MOVQ STREAM, PROGRESS(progress_stream)
	SUBQ dst_base+8(FP), OUT
	MOVQ OUT, PROGRESS(progress_out)
	SUBQ literals_base+56(FP), LITERAL
	MOVQ LITERAL, PROGRESS(progress_used)
	MOVQ left-40(SP), T
	MOVQ T, PROGRESS(progress_left)
	MOVQ DISTANCE, decoder_recent(D)
	MOVQ OLDER, decoder_recent+8(D)
	MOVQ OLDEST, decoder_recent+16(D)
	MOVQ LITERALS_STATE, PROGRESS(progress_current+8*const_literalsAlphabet)
	MOVQ LENGTH_STATE, PROGRESS(progress_current+8*const_lengthAlphabet)
	MOVQ OFFSET_STATE, PROGRESS(progress_current+8*const_offsetAlphabet)
	MOVB $1, ret+96(FP)
	VZEROUPPER
	RET
