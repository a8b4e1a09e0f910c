//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Positions are offsets from SRC.
#define SRC SI
#define E DI
#define AT AX
#define DISTANCE BX
#define T CX
#define U DX
#define BYTES R8 // the eight bytes at AT
#define LIMIT R9
#define PENDING R10 // the first byte not yet in a sequence
#define RECENT R11
#define MASK R12
#define STAMP R13
#define LENGTH R13
#define OTHER R14
#define FROM R15

#define TAG ((1<<const_tagBits)-1)

// HASH_LONG and HASH_SHORT turn eight bytes into a slot in T and a tag in U. The low
// zeros of the short prime keep all but five bytes out of its hash.
#define HASH(word, prime) \
	MOVQ  word, U;                                  \
	IMULQ prime, U;                                 \
	RORXQ $(64-const_maxHashBits), U, T;            \
	SHRQ  $(64-const_maxHashBits-const_tagBits), U; \
	ANDL  MASK, T;                                  \
	ANDL  $TAG, U

#define HASH_LONG(word) HASH(word, longPrime-8(SP))
#define HASH_SHORT(word) HASH(word, shortPrime-16(SP))

// SWAP enters STAMP, a shifted position, and gives the difference from the entry it
// replaces: a shifted distance, whose low bits are zero if the tags agree.
#define SWAP(table, difference) \
	ORL  STAMP, U;                    \
	MOVL U, difference;               \
	SUBL table(E)(T*4), difference; \
	MOVL U, table(E)(T*4)

#define ENTER(table) \
	ORL  STAMP, U; \
	MOVL U, table(E)(T*4)

#define SET_STAMP(offset) \
	LEAL offset(AT), STAMP; \
	SHLL $const_tagBits, STAMP

// LOCATE turns a difference into a distance, and FROM into the position that far
// before AT. An entry starts as position 0 and only ever holds an earlier position
// than the one looked up, so FROM is in the input, even once the bits wrap.
#define LOCATE(difference, otherwise) \
	SHRL $const_tagBits, difference; \
	JZ   otherwise;                  \
	MOVQ AT, FROM;                   \
	SUBQ difference, FROM

// COMPARE counts the equal bytes among the 32 at AT and at FROM.
#define COMPARE(to) \
	VMOVDQU   (SRC)(AT*1), Y0;       \
	VPCMPEQB  (SRC)(FROM*1), Y0, Y0; \
	VPMOVMSKB Y0, to;                \
	INCL      to;                    \
	TZCNTL    to, to

// func findMatches(e *encoder, src []byte, start int) (sequences, literals, end int)
TEXT ·findMatches(SB), NOSPLIT, $40-64
	MOVQ e+0(FP), E
	MOVQ src_base+8(FP), SRC
	MOVQ src_len+16(FP), LIMIT
	SUBQ $const_searchMargin, LIMIT
	MOVQ $0x9E3779B97F4A7C15, T
	MOVQ T, longPrime-8(SP)
	MOVQ $0x9E3779B97F000000, T
	MOVQ T, shortPrime-16(SP)
	LEAQ encoder_sequences(E), T
	MOVQ T, sequence-24(SP)
	LEAQ encoder_literals(E), T
	MOVQ T, literal-32(SP)
	MOVQ encoder_recent(E), RECENT
	MOVL encoder_hashMask(E), MASK
	MOVQ start+32(FP), PENDING
	MOVQ PENDING, AT
	CMPQ AT, $1
	ADCQ $0, AT
	JMP  search
	PCALIGN $32

miss:
	// The longer nothing matches, the larger the steps.
	MOVQ  AT, T
	SUBQ  PENDING, T
	MOVQ  encoder_patience(E), U
	SHRXQ U, T, T
	LEAQ  1(AT)(T*1), AT

search:
	CMPQ AT, LIMIT
	JGE  done
	MOVQ (SRC)(AT*1), BYTES
	SET_STAMP(0)
	HASH_LONG(BYTES)
	SWAP(encoder_long, DISTANCE)
	MOVL $TAG, OTHER
	CMPB encoder_longOnly(E), $0
	JNE  tryRecent
	HASH_SHORT(BYTES)
	SWAP(encoder_short, OTHER)

tryRecent:
	MOVQ  AT, FROM
	SUBQ  RECENT, FROM
	MOVL  1(SRC)(FROM*1), T
	CMPL  T, 1(SRC)(AT*1)
	JEQ   recentMatch
	TESTL $TAG, DISTANCE
	JZ    tryLong

notLong:
	TESTL $TAG, OTHER
	JNZ   miss
	LOCATE(OTHER, miss)
	CMPL  BYTES, (SRC)(FROM*1)
	JNE   miss

	// A long match at the next byte is better than this short one.
	MOVQ 1(SRC)(AT*1), BYTES
	ADDL $(1<<const_tagBits), STAMP
	HASH_LONG(BYTES)
	SWAP(encoder_long, DISTANCE)
	TESTL $TAG, DISTANCE
	JNZ   shortMatch
	LOCATE(DISTANCE, shortMatch)
	CMPQ  BYTES, 1(SRC)(FROM*1)
	JNE   shortMatch
	INCQ  AT
	INCQ  FROM
	JMP   measure

shortMatch:
	MOVL OTHER, DISTANCE
	MOVQ AT, FROM
	SUBQ DISTANCE, FROM
	JMP  measure

recentMatch:
	// The recent distance is cheaper, but a row of short matches at it must not hide
	// one long match.
	MOVQ  8(SRC)(AT*1), T
	CMPQ  T, 8(SRC)(FROM*1)
	JEQ   takeRecent
	TESTL $TAG, DISTANCE
	JNZ   takeRecent
	LOCATE(DISTANCE, takeRecent)
	COMPARE(T)
	CMPL  T, $32
	JEQ   measure
	MOVQ  AT, FROM
	SUBQ  RECENT, FROM

takeRecent:
	MOVQ RECENT, DISTANCE
	INCQ AT
	INCQ FROM
	JMP  measure

tryLong:
	LOCATE(DISTANCE, notLong)
	CMPQ BYTES, (SRC)(FROM*1)
	JNE  notLong

measure:
	// OTHER counts the literals, of which the match takes back all it can.
	MOVQ AT, OTHER
	SUBQ PENDING, OTHER
	MOVQ AT, found-40(SP)
	MOVQ FROM, BYTES
	COMPARE(LENGTH)
	MOVQ AT, U
	ADDQ LENGTH, AT

backwards:
	CMPQ    BYTES, $8
	JLT     forwards
	MOVQ    -8(SRC)(U*1), T
	XORQ    -8(SRC)(BYTES*1), T
	BSWAPQ  T
	TZCNTQ  T, T
	SHRL    $3, T
	CMPQ    T, OTHER
	CMOVQHI OTHER, T
	SUBQ    T, OTHER
	SUBQ    $8, U
	SUBQ    $8, BYTES
	CMPL    T, $8
	JEQ     backwards

forwards:
	CMPL LENGTH, $32
	JEQ  longMatch

record:
	MOVQ    literal-32(SP), U
	VMOVDQU (SRC)(PENDING*1), Y0
	VMOVDQU Y0, (U)
	CMPQ    OTHER, $32
	JHI     manyLiterals

copied:
	ADDQ OTHER, U
	MOVQ U, literal-32(SP)
	MOVQ sequence-24(SP), U
	MOVL OTHER, sequence_literals(U)
	LEAQ -const_minLength(AT), T
	SUBQ PENDING, T
	SUBQ OTHER, T
	MOVL T, sequence_length(U)
	MOVQ AT, PENDING

	// After literals, the offsets 1 and 2 are the two recent distances. Without any,
	// 1 is the older distance and the newer has no short form.
	MOVQ    encoder_recent+8(E), BYTES
	LEAL    3(DISTANCE), T
	MOVL    $2, LENGTH
	CMPQ    OTHER, $1
	SBBL    $0, LENGTH
	CMPQ    DISTANCE, BYTES
	CMOVLEQ LENGTH, T
	DECL    LENGTH
	IMULQ   RECENT, LENGTH
	CMPQ    DISTANCE, LENGTH
	MOVL    $1, LENGTH
	CMOVLEQ LENGTH, T
	CMOVQNE RECENT, BYTES
	MOVQ    DISTANCE, RECENT
	MOVQ    BYTES, encoder_recent+8(E)
	MOVL    T, sequence_offset(U)
	ADDQ    $sequence__size, U
	MOVQ    U, sequence-24(SP)

	// Enter a few of the positions that the match skipped.
	CMPQ AT, LIMIT
	JGE  done
	MOVQ found-40(SP), FROM
	LEAL 2(FROM), STAMP
	SHLL $const_tagBits, STAMP
	HASH_LONG(2(SRC)(FROM*1))
	ENTER(encoder_long)
	CMPB encoder_longOnly(E), $0
	JNE  tryOlder
	HASH_SHORT(2(SRC)(FROM*1))
	ENTER(encoder_short)
	SET_STAMP(-2)
	HASH_LONG(-2(SRC)(AT*1))
	ENTER(encoder_long)
	ADDL $(1<<const_tagBits), STAMP
	HASH_SHORT(-1(SRC)(AT*1))
	ENTER(encoder_short)

tryOlder:
	// The older distance may go straight on.
	MOVQ AT, FROM
	SUBQ BYTES, FROM
	MOVL (SRC)(FROM*1), T
	CMPL T, (SRC)(AT*1)
	JNE  search
	MOVQ BYTES, DISTANCE
	JMP  measure

longMatch:
	MOVQ AT, FROM
	SUBQ DISTANCE, FROM

compareMore:
	PREFETCHT0 2048(SRC)(AT*1)
	PREFETCHT0 320(SRC)(FROM*1)
	CMPQ AT, LIMIT
	JGE  lastBytes
	COMPARE(T)
	CMPL T, $32
	JNE  endMatch
	ADDQ $32, AT
	ADDQ $32, FROM
	JMP  compareMore

endMatch:
	ADDQ T, AT
	JMP  record

lastBytes:
	CMPQ AT, src_len+16(FP)
	JGE  record
	MOVB (SRC)(FROM*1), T
	CMPB T, (SRC)(AT*1)
	JNE  record
	INCQ AT
	INCQ FROM
	JMP  lastBytes

manyLiterals:
	LEAQ (SRC)(PENDING*1), FROM
	MOVL $32, T

copyLiterals:
	VMOVDQU (FROM)(T*1), Y0
	VMOVDQU Y0, (U)(T*1)
	ADDQ    $32, T
	CMPQ    T, OTHER
	JCS     copyLiterals
	JMP     copied

done:
	MOVQ RECENT, encoder_recent(E)
	MOVQ sequence-24(SP), T
	LEAQ encoder_sequences(E), U
	SUBQ U, T
	SHRQ $4, T
	MOVQ T, sequences+40(FP)
	MOVQ literal-32(SP), T
	LEAQ encoder_literals(E), U
	SUBQ U, T
	MOVQ T, literals+48(FP)
	MOVQ PENDING, end+56(FP)
	VZEROUPPER
	RET
