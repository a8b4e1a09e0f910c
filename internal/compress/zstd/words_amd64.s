//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "matches_amd64.h"

// These take over registers that only findMatches needs under their other names.
#define SEQUENCE R11
#define START R8
#define END R14
#define PAIRS R13 // how many candidates of a batch match for two words
#define LEAST R13 // the shortest match to keep, less minLength
#define CANDIDATES R15
#undef FROM
#define FROM DX

// func findWordMatches(e *encoder, src []byte, start int) (sequences int)
TEXT ·findWordMatches(SB), NOSPLIT, $40-48
	MOVQ    e+0(FP), E
	MOVQ    src_base+8(FP), SRC
	MOVQ    src_len+16(FP), LIMIT
	SUBQ    $const_wordMargin, LIMIT
	MOVQ    $0x9E3779B97F4A7C15, T
	MOVQ    T, longPrime-8(SP)
	MOVQ    $0x9E3779B100000000, T
	MOVQ    T, wordPrime-16(SP)
	MOVQ    $(4<<const_tagBits), neighbour-24(SP)
	LEAQ    encoder_sequences(E), SEQUENCE
	MOVL    encoder_hashMask(E), MASK
	MOVQ    start+32(FP), PENDING
	MOVL    $12, AT
	CMPQ    AT, PENDING
	CMOVQLT PENDING, AT
	JMP     more

batch:
	// Three short loops keep more words in flight than one long one would.
	LEAQ    (4*const_wordBatch)(AT), T
	CMPQ    T, LIMIT
	CMOVQGT LIMIT, T
	MOVQ    T, stop-32(SP)
	MOVQ    AT, first-40(SP)
	MOVQ    AT, T
	NEGQ    T
	LEAQ    encoder_candidates(E)(T*2), CANDIDATES
	PCALIGN $32

word:
	// The candidate is the last place of these two words, or of this one, or the word before.
	MOVQ       (SRC)(AT*1), BYTES
	SET_STAMP(0)
	HASH_LONG(BYTES)
	SWAP(encoder_long, DISTANCE)
	HASH(BYTES, wordPrime-16(SP))
	SWAP(encoder_short, OTHER)
	TESTL      $TAG, OTHER
	CMOVLNE    neighbour-24(SP), OTHER
	TESTL      $TAG, DISTANCE
	CMOVLNE    OTHER, DISTANCE
	SHRL       $const_tagBits, DISTANCE
	LEAQ       -1(DISTANCE), T
	LEAQ       -8(AT), U
	CMPQ       T, U
	MOVL       $4, T
	CMOVLCC    T, DISTANCE
	MOVL       DISTANCE, (CANDIDATES)(AT*2)
	SUBQ       DISTANCE, U
	PREFETCHT0 8(SRC)(U*1)
	ADDQ       $4, AT
	CMPQ       AT, stop-32(SP)
	JLT        word
	MOVQ       first-40(SP), AT
	XORL       PAIRS, PAIRS
	PCALIGN $32

compare:
	// One comparison measures 8 bytes back and 24 on.
	MOVL      (CANDIDATES)(AT*2), DISTANCE
	MOVQ      AT, U
	SUBQ      DISTANCE, U
	VMOVDQU   -8(SRC)(AT*1), Y0
	VPCMPEQB  -8(SRC)(U*1), Y0, Y0
	VPMOVMSKB Y0, T
	NOTL      T
	MOVL      T, 4(CANDIDATES)(AT*2)
	ANDL      $0xFF00, T
	CMPL      T, $1
	ADCL      $0, PAIRS
	ADDQ      $4, AT
	CMPQ      AT, stop-32(SP)
	JLT       compare
	MOVQ      first-40(SP), AT

	// A lone word is worth a match only where pairs are rare, as it would break one up.
	CMPL PAIRS, $const_fewPairs
	MOVL $(const_minMatch+1-const_minLength), LEAST
	SBBL $0, LEAST
	PCALIGN $32

choose:
	MOVL    (CANDIDATES)(AT*2), DISTANCE
	MOVL    4(CANDIDATES)(AT*2), T
	MOVBLZX T, U
	LZCNTL  U, U
	LEAQ    24(AT), START
	SUBQ    U, START
	SHRL    $8, T
	JZ      longMatch
	TZCNTL  T, END
	ADDQ    AT, END

offer:
	// The sequence is always written, and kept if enough of it is new.
	CMPQ    START, PENDING
	CMOVQLT PENDING, START
	LEAQ    -const_minLength(END), T
	SUBQ    START, T
	SUBQ    PENDING, START
	MOVL    START, sequence_literals(SEQUENCE)
	MOVL    T, sequence_length(SEQUENCE)
	MOVL    DISTANCE, sequence_offset(SEQUENCE)
	LEAQ    sequence__size(SEQUENCE), U
	CMPQ    T, LEAST
	CMOVQGE END, PENDING
	CMOVQGE U, SEQUENCE
	ADDQ    $4, AT
	CMPQ    AT, stop-32(SP)
	JLT     choose

more:
	CMPQ AT, LIMIT
	JLT  batch
	LEAQ encoder_sequences(E), T
	SUBQ T, SEQUENCE
	SHRQ $4, SEQUENCE
	MOVQ SEQUENCE, sequences+40(FP)
	VZEROUPPER
	RET

longMatch:
	ADDQ $24, AT

compareMore:
	MOVQ AT, END
	CMPQ AT, LIMIT
	JGE  skip
	MOVQ AT, FROM
	SUBQ DISTANCE, FROM
	COMPARE(T)
	ADDQ T, AT
	CMPL T, $32
	JEQ  compareMore
	MOVQ AT, END

skip:
	ANDQ $-4, AT
	SUBQ $4, AT
	JMP  offer

#undef SEQUENCE
#define SEQUENCE R9
#define LITERAL R12

// func completeSequences(e *encoder, src []byte, start, sequences int) (literals, end int)
TEXT ·completeSequences(SB), NOSPLIT, $0-64
	MOVQ e+0(FP), E
	MOVQ src_base+8(FP), SRC
	ADDQ start+32(FP), SRC
	MOVQ sequences+40(FP), AT
	LEAQ encoder_sequences(E), SEQUENCE
	LEAQ encoder_literals(E), LITERAL
	MOVQ encoder_recent(E), RECENT
	JMP  more

sequence:
	MOVL sequence_literals(SEQUENCE), OTHER
	XORL T, T

copyLiterals:
	VMOVDQU (SRC)(T*1), Y0
	VMOVDQU Y0, (LITERAL)(T*1)
	ADDL    $32, T
	CMPL    T, OTHER
	JCS     copyLiterals
	ADDQ    OTHER, LITERAL
	MOVL    sequence_length(SEQUENCE), T
	ADDQ    OTHER, T
	LEAQ    const_minLength(SRC)(T*1), SRC
	MOVL    sequence_offset(SEQUENCE), DISTANCE
	SET_OFFSET(SEQUENCE)
	ADDQ    $sequence__size, SEQUENCE

more:
	DECQ AT
	JGE  sequence
	MOVQ RECENT, encoder_recent(E)
	LEAQ encoder_literals(E), T
	SUBQ T, LITERAL
	MOVQ LITERAL, literals+48(FP)
	SUBQ src_base+8(FP), SRC
	MOVQ SRC, end+56(FP)
	VZEROUPPER
	RET
