//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define ENTRY AX
#define BITS BX
#define COUNT CX // only its low six bits are right
#define LENGTH DX
#define IN SI
#define OUT DI
#define CODES R8
#define MASK R9
#define IN_LIMIT R10
#define OUT_LIMIT R11
#define DST R12
#define FROM R13
#define DISTANCE R14
#define T R15

// A refill leaves all 64 bits valid and a round uses at most 48, so the next entry
// can be looked up without waiting for the next refill.
#define REFILL \
	SHLXQ COUNT, (IN), T; \
	ORQ   T, BITS;        \
	MOVL  COUNT, T;       \
	NOTL  T;              \
	ANDL  $56, T;         \
	SHRL  $3, T;          \
	ADDQ  T, IN;          \
	ORL   $56, COUNT

#define LOOK_UP \
	ANDNQ BITS, MASK, T; \
	MOVL  blockCodes_literalTable(CODES)(T*4), ENTRY

#define USE(n) \
	SHRXQ n, BITS, BITS; \
	SUBL  n, COUNT

// func runAVX2(f *inflater, patterns *[16]lz77.Pattern)
TEXT ·runAVX2(SB), NOSPLIT, $0-16
	MOVQ f+0(FP), AX
	MOVQ inflater_src(AX), IN
	MOVQ inflater_src+8(AX), IN_LIMIT
	LEAQ -8(IN)(IN_LIMIT*1), IN_LIMIT
	ADDQ inflater_in(AX), IN
	MOVQ inflater_dst(AX), DST
	MOVQ inflater_dst+8(AX), OUT_LIMIT
	LEAQ -const_outputMargin(DST)(OUT_LIMIT*1), OUT_LIMIT
	MOVQ inflater_out(AX), OUT
	ADDQ DST, OUT
	MOVQ inflater_bits(AX), BITS
	MOVQ inflater_count(AX), COUNT
	MOVQ inflater_blockCodes(AX), CODES
	MOVQ blockCodes_literalMask(CODES), MASK
	NOTQ MASK
	REFILL
	PCALIGN $32

lookUp:
	LOOK_UP

round:
	CMPQ  IN, IN_LIMIT
	JHI   stop
	CMPQ  OUT, OUT_LIMIT
	JHI   stop
	REFILL
	TESTB $const_longFlag, ENTRY
	JNZ   long
	USE(ENTRY)
	RORXL $8, ENTRY, T
	MOVW  T, (OUT)
	RORXL $24, ENTRY, T
	ANDL  $3, T
	ADDQ  T, OUT
	TESTB $const_noMatchFlag, ENTRY
	JNZ   lookUp
	MOVL  ENTRY, LENGTH
	SHRL  $const_lengthShift, LENGTH

match:
	MOVL    BITS, T
	ANDL    $((1<<const_distanceBits)-1), T
	MOVL    blockCodes_distanceTable(CODES)(T*4), ENTRY
	TESTB   $const_longFlag, ENTRY
	JNZ     pending
	BZHIQ   ENTRY, BITS, DISTANCE
	RORXL   $8, ENTRY, T
	SHRXQ   T, DISTANCE, DISTANCE
	MOVL    ENTRY, T
	SHRL    $16, T
	ADDQ    T, DISTANCE
	MOVQ    OUT, FROM
	SUBQ    DISTANCE, FROM
	CMPQ    FROM, DST
	JLT     pending
	USE(ENTRY)
	LOOK_UP
	CMPL    DISTANCE, LENGTH
	JCS     overlap
	VMOVDQU (FROM), Y0
	VMOVDQU Y0, (OUT)
	ADDQ    LENGTH, OUT
	CMPL    LENGTH, $const_shortMatch
	JLS     round

	// In the copying loops, T is the next store and OUT the end of the match.
	NEGQ LENGTH
	LEAQ 32(OUT)(LENGTH*1), T

wide:
	ADDQ    $32, FROM
	VMOVDQU (FROM), Y0
	VMOVDQU Y0, (T)
	ADDQ    $32, T
	CMPQ    T, OUT
	JCS     wide
	JMP     round

overlap:
	MOVQ OUT, T
	ADDQ LENGTH, OUT
	CMPL DISTANCE, $16
	JCS  pattern

narrow:
	VMOVDQU (FROM), X0
	VMOVDQU X0, (T)
	ADDQ    $16, FROM
	ADDQ    $16, T
	CMPQ    T, OUT
	JCS     narrow
	JMP     round

pattern:
	SHLL           $6, DISTANCE
	ADDQ           patterns+8(FP), DISTANCE
	VBROADCASTI128 (FROM), Y0
	VPSHUFB        (DISTANCE), Y0, Y0
	MOVQ           32(DISTANCE), DISTANCE

repeat:
	VMOVDQU Y0, (T)
	ADDQ    DISTANCE, T
	CMPQ    T, OUT
	JCS     repeat
	JMP     round

long:
	TESTB $const_noMatchFlag, ENTRY
	JNZ   stop
	LEAQ  const_maxMatch(OUT), T
	CMPQ  T, OUT_LIMIT
	JHI   stop
	USE(ENTRY)
	RORXL $8, ENTRY, T
	BZHIL T, BITS, LENGTH
	USE(T)
	SHRL  $16, ENTRY
	ADDL  ENTRY, LENGTH
	JMP   match

stop:
	XORL LENGTH, LENGTH

pending:
	MOVQ f+0(FP), AX
	SUBQ inflater_src(AX), IN
	SUBQ DST, OUT
	ANDL $63, COUNT
	MOVQ IN, inflater_in(AX)
	MOVQ OUT, inflater_out(AX)
	MOVQ BITS, inflater_bits(AX)
	MOVQ COUNT, inflater_count(AX)
	MOVQ LENGTH, inflater_pending(AX)
	VZEROUPPER
	RET
