//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "matches_amd64.h"

// func findMatches(e *encoder, src []byte, start int) (sequences, literals, end int)
TEXT ·findMatches(SB), NOSPLIT, $40-64
	MOVQ e+0(FP), E
	MOVQ src_base+8(FP), SRC
	MOVQ src_len+16(FP), LIMIT
	SUBQ $const_searchMargin, LIMIT
	MOVQ $0x9E3779B97F4A7C15, T
	MOVQ T, longPrime-8(SP)
	MOVQ encoder_shortPrime(E), T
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
	MOVQ  1(SRC)(AT*1), BYTES
	ADDL  $(1<<const_tagBits), STAMP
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

	SET_OFFSET(U)
	ADDQ $sequence__size, U
	MOVQ U, sequence-24(SP)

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
	CMPQ       AT, LIMIT
	JGE        lastBytes
	COMPARE(T)
	CMPL       T, $32
	JNE        endMatch
	ADDQ       $32, AT
	ADDQ       $32, FROM
	JMP        compareMore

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
