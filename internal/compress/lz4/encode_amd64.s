//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Positions are offsets from SRC.
#define SRC SI
#define OUT DI
#define AT AX
#define FROM BX
#define T CX
#define LENGTH DX
#define SEEN R8
#define PRIME R9
#define LIMIT R10
#define PENDING R11 // the first byte not yet written
#define STEP R12 // in 32nds
#define DISTANCE R13
#define LITERALS R14
#define U R15

// HASH hashes the five bytes at an address; the low zeros of PRIME drop the others.
#define HASH(address, to) \
	MOVQ  address, to; \
	IMULQ PRIME, to;   \
	SHRQ  $(64-const_hashBits), to

// COMPARE counts the equal bytes among the 32 at two addresses.
#define COMPARE(a, b, to) \
	VMOVDQU   a, Y0;     \
	VPCMPEQB  b, Y0, Y0; \
	VPMOVMSKB Y0, to;    \
	INCL      to;        \
	TZCNTL    to, to

// func encodeAVX2(dst, src []byte, seen *[1 << hashBits]uint16, growth int) (in, out int)
TEXT ·encodeAVX2(SB), NOSPLIT, $0-80
	MOVQ dst_base+0(FP), OUT
	MOVQ src_base+24(FP), SRC
	MOVQ src_len+32(FP), LIMIT
	SUBQ $const_searchMargin, LIMIT
	MOVQ seen+48(FP), SEEN
	MOVQ $0x9E3779B97F000000, PRIME
	MOVL $32, STEP
	XORL PENDING, PENDING
	MOVL $1, AT
	JMP  search
	PCALIGN $32

miss:
	MOVQ STEP, T
	SHRQ $5, T
	ADDQ T, AT
	ADDQ growth+56(FP), STEP

search:
	CMPQ AT, LIMIT
	JGE  done
	HASH((SRC)(AT*1), T)
	MOVL    AT, DISTANCE
	SUBW    (SEEN)(T*2), DISTANCE
	MOVW    AT, (SEEN)(T*2)
	JZ      miss
	MOVWLZX DISTANCE, DISTANCE
	MOVQ    AT, FROM
	SUBQ    DISTANCE, FROM
	MOVL    (SRC)(FROM*1), T
	CMPL    T, (SRC)(AT*1)
	JNE     miss
	COMPARE((SRC)(AT*1), (SRC)(FROM*1), LENGTH)

	// Extend the match backwards, by up to eight bytes.
	MOVQ    AT, LITERALS
	SUBQ    PENDING, LITERALS
	XORL    U, U
	CMPQ    FROM, $8
	JLT     extended
	MOVQ    -8(SRC)(AT*1), T
	XORQ    -8(SRC)(FROM*1), T
	BSWAPQ  T
	TZCNTQ  T, U
	SHRL    $3, U
	CMPQ    U, LITERALS
	CMOVQHI LITERALS, U
	SUBQ    U, LITERALS

extended:
	ADDQ SRC, FROM
	ADDQ LENGTH, AT
	CMPL LENGTH, $32
	JEQ  longMatch

write:
	LEAQ -const_minMatch(LENGTH)(U*1), LENGTH
	MOVL    $15, U
	CMPQ    LENGTH, U
	CMOVQCS LENGTH, U
	CMPQ    LITERALS, $15
	JCC     manyLiterals
	MOVL    LITERALS, T
	SHLL    $4, T
	ORL     U, T
	MOVB    T, (OUT)
	VMOVDQU (SRC)(PENDING*1), X0
	VMOVDQU X0, 1(OUT)
	LEAQ    4(OUT)(LITERALS*1), OUT

offset:
	// OUT is past one more length byte, and steps back if that is not needed.
	MOVW DISTANCE, -3(OUT)
	CMPQ LENGTH, $(15+255)
	JCC  moreLength

lastLength:
	SUBQ $15, LENGTH
	MOVB LENGTH, -1(OUT)
	SBBQ $0, OUT
	MOVQ AT, PENDING
	MOVL $32, STEP
	CMPQ AT, LIMIT
	JGE  done
	LEAQ -2(AT), U
	HASH((SRC)(U*1), T)
	MOVW U, (SEEN)(T*2)
	JMP  search

moreLength:
	MOVB $255, -1(OUT)
	INCQ OUT
	SUBQ $255, LENGTH
	CMPQ LENGTH, $(15+255)
	JCC  moreLength
	JMP  lastLength

longMatch:
	CMPQ AT, LIMIT
	JGE  lastBytes
	COMPARE((SRC)(AT*1), (FROM)(LENGTH*1), T)
	CMPL T, $32
	JNE  endMatch
	ADDQ $32, AT
	ADDQ $32, LENGTH
	JMP  longMatch

endMatch:
	ADDQ T, AT
	ADDQ T, LENGTH
	JMP  write

lastBytes:
	LEAQ (const_searchMargin-const_lastLiterals)(LIMIT), T
	CMPQ AT, T
	JGE  write
	MOVB (FROM)(LENGTH*1), T
	CMPB T, (SRC)(AT*1)
	JNE  write
	INCQ AT
	INCQ LENGTH
	JMP  lastBytes

manyLiterals:
	ORL  $0xF0, U
	MOVB U, (OUT)
	LEAQ -15(LITERALS), T

moreLiterals:
	INCQ OUT
	MOVB $255, (OUT)
	SUBQ $255, T
	JCC  moreLiterals
	DECL T
	MOVB T, (OUT)
	ADDQ SRC, PENDING
	XORL T, T

copyLiterals:
	VMOVDQU (PENDING)(T*1), Y0
	VMOVDQU Y0, 1(OUT)(T*1)
	ADDQ    $32, T
	CMPQ    T, LITERALS
	JCS     copyLiterals
	LEAQ    4(OUT)(LITERALS*1), OUT
	JMP     offset

done:
	SUBQ dst_base+0(FP), OUT
	MOVQ PENDING, in+64(FP)
	MOVQ OUT, out+72(FP)
	VZEROUPPER
	RET
