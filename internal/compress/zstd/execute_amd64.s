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

// VALUE takes the low bits of U, and adds the least value of a state.
#define VALUE(state, to) \
	RORXQ $const_widthShift, state, V; \
	BZHIQ V, U, to;                    \
	SHRXQ V, U, U;                     \
	SHRL  $8, V;                       \
	ADDL  V, to

// MOVE goes to the state that the bits in V choose.
#define MOVE(state, alphabet) \
	SHRL $16, state; \
	ADDL V, state;   \
	MOVQ (decoder_tables+stateTable__size*alphabet)(D)(state*8), state

// STAY takes the bits of its move out of a state.
#define STAY(state) \
	MOVBLZX state, T;   \
	IMULL   $0x0101, T; \
	SUBQ    T, state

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
	JMP  sequence

	// The checks below are ordered so that no jump on a common path crosses or ends on a
	// multiple of 32 bytes. On Skylake processors, a few that do cost a tenth of the speed.
	PCALIGN $64

short:
	COPY(0)

sequence:
	SUBQ $1, left-40(SP)
	JLE  last

decode:
	// The sum of the states has the bits of all three moves in AL, and with the values in AH.
	WORD_BITS
	LEAQ    (LITERALS_STATE)(LENGTH_STATE*1), AX
	ADDQ    OFFSET_STATE, AX
	MOVBLZX AH, U
	CMPL    U, $56
	JHI     twoLoads
	TAKE(U, T)
	SHRXQ   AX, T, U

split:
	VALUE(LITERALS_STATE, LITERALS)
	VALUE(LENGTH_STATE, LENGTH)
	RORXQ $const_widthShift, OFFSET_STATE, V
	BZHIL V, U, U
	BTSL  V, U
	BZHIL OFFSET_STATE, T, V
	SHRXL OFFSET_STATE, T, T
	MOVE(OFFSET_STATE, const_offsetAlphabet)
	BZHIL LENGTH_STATE, T, V
	SHRXL LENGTH_STATE, T, T
	MOVE(LENGTH_STATE, const_lengthAlphabet)
	BZHIL LITERALS_STATE, T, V
	MOVE(LITERALS_STATE, const_literalsAlphabet)

	// Offsets 1 to 3 are the recent distances, counted from the second if no literals
	// come first. The one that is then left over stands for one less than the newest.
	// It is rare, so it gives 0 here, and is put right where that leads: at near or pending.
	LEAQ    -3(U), T
	CMPL    LITERALS, $1
	ADCQ    $0, U
	CMPQ    U, $3
	CMOVQEQ OLDEST, T
	CMOVQCC OLDER, OLDEST
	CMPQ    U, $2
	CMOVQEQ OLDER, T
	CMOVQCC DISTANCE, OLDER
	CMOVQCC T, DISTANCE

check:
	CMPQ DISTANCE, decoder_window(D)
	JHI  damaged

	// T and U are where the match goes to and comes from.
	LEAQ    (OUT)(LITERALS*1), T
	LEAQ    (T)(LENGTH*1), V
	CMPQ    V, limit-16(SP)
	JGT     pending
	MOVQ    T, U
	SUBQ    DISTANCE, U
	CMPQ    U, dst_base+8(FP)
	JLT     damaged
	VMOVDQU (LITERAL), Y0
	VMOVDQU Y0, (OUT)
	ADDQ    LITERALS, LITERAL
	CMPQ    LITERAL, literalsEnd-32(SP)
	JHI     damaged
	CMPL    LITERALS, $32
	JHI     manyLiterals

match:
	CMPL LENGTH, $32
	JHI  long
	MOVQ V, OUT
	CMPQ LENGTH, DISTANCE
	JLS  short

near:
	// One register holds the pattern, so no load waits for a store.
	VMOVDQU     (U), Y0
	MOVQ        DISTANCE, V
	CMPL        V, $16
	JCC         repeat
	SHLL        $6, V
	VINSERTI128 $1, X0, Y0, Y0
	JZ          oneLessFromNear
	ADDQ        patterns+88(FP), V
	VPSHUFB     (V), Y0, Y0
	MOVQ        32(V), V
	PCALIGN $16

repeat:
	VMOVDQU Y0, (T)
	ADDQ    V, T
	CMPQ    T, OUT
	JCS     repeat
	JMP     sequence

damaged:
	MOVB $0, ret+96(FP)
	VZEROUPPER
	RET

long:
	MOVQ V, OUT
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

manyLiterals:
	SUBQ LITERALS, LITERAL
	MOVL $32, V

copyLiterals:
	VMOVDQU (LITERAL)(V*1), Y0
	VMOVDQU Y0, (OUT)(V*1)
	ADDL    $32, V
	CMPL    V, LITERALS
	JCS     copyLiterals
	ADDQ    LITERALS, LITERAL
	LEAQ    (T)(LENGTH*1), V
	JMP     match

oneLessFromNear:
	// The sequence has no literals, so it began at T.
	MOVQ T, OUT

oneLess:
	MOVQ OLDER, DISTANCE
	DECQ DISTANCE
	JNZ  check
	JMP  damaged

twoLoads:
	MOVBLZX AL, V
	SUBL    V, U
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
	STAY(LITERALS_STATE)
	STAY(LENGTH_STATE)
	STAY(OFFSET_STATE)
	JMP decode

pending:
	TESTQ DISTANCE, DISTANCE
	JZ    oneLess
	JMP   stop

finished:
	XORL LENGTH, LENGTH

stop:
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
