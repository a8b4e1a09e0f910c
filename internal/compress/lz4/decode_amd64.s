//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// IN and OUT move only once a whole sequence has passed its checks.
#define IN SI
#define OUT DI
#define LENGTH AX
#define LITERALS BX
#define T CX
#define DISTANCE DX
#define IN_LIMIT R8
#define STOP R9
#define OUT_LIMIT R10
#define DST R11
#define FROM R12
#define TO R13
#define NEXT R14 // the sequence's offset, and then the sequence after it
#define REPEATS R15

// func decodeAVX2(dst, src []byte, in, out, stop int, patterns *[16]lz77.Pattern, repeats *[33]repeat) (newIn, newOut int)
TEXT ·decodeAVX2(SB), NOSPLIT, $0-104
	MOVQ dst_base+0(FP), DST
	MOVQ dst_len+8(FP), OUT_LIMIT
	LEAQ -32(DST)(OUT_LIMIT*1), OUT_LIMIT
	MOVQ stop+64(FP), STOP
	ADDQ DST, STOP
	MOVQ out+56(FP), OUT
	ADDQ DST, OUT
	MOVQ src_base+24(FP), IN
	MOVQ src_len+32(FP), IN_LIMIT
	LEAQ -const_inputMargin(IN)(IN_LIMIT*1), IN_LIMIT
	ADDQ in+48(FP), IN
	MOVQ repeats+80(FP), REPEATS
	JMP  sequence

done:
	SUBQ src_base+24(FP), IN
	SUBQ DST, OUT
	MOVQ IN, newIn+88(FP)
	MOVQ OUT, newOut+96(FP)
	VZEROUPPER
	RET

	// No jump on the path of a short sequence crosses or ends on a multiple of 32 bytes,
	// which is why done is so near. On Skylake processors, two that do cost a fifth of the speed.
	PCALIGN $32

sequence:
	CMPQ IN, IN_LIMIT
	JGE  done

inputLeft:
	CMPQ    OUT, STOP
	JGE     done
	MOVBLZX (IN), LENGTH
	MOVL    LENGTH, LITERALS
	SHRL    $4, LITERALS
	CMPL    LENGTH, $0xF0
	JCC     manyLiterals
	VMOVDQU 1(IN), X0
	VMOVDQU X0, (OUT)
	LEAQ    1(IN), NEXT

match:
	// One more length byte is too common, and too hard to predict, for a branch.
	LEAQ    (OUT)(LITERALS*1), TO
	MOVWLZX (NEXT)(LITERALS*1), DISTANCE
	MOVBLZX 2(NEXT)(LITERALS*1), T
	ADDL    $(15+const_minMatch), T
	ANDL    $15, LENGTH
	CMPL    LENGTH, $15
	LEAL    const_minMatch(LENGTH), LENGTH
	CMOVLEQ T, LENGTH
	SBBQ    $-3, LITERALS
	ADDQ    LITERALS, NEXT
	MOVQ    TO, FROM
	SUBQ    DISTANCE, FROM
	CMPQ    FROM, DST
	JLT     done
	CMPL    LENGTH, $32
	JHI     long

	// Nor is there a branch for a match that overlaps its source: shuffles repeat it.
	MOVL           $32, T
	TESTL          DISTANCE, DISTANCE
	JZ             done
	CMPL           DISTANCE, T
	CMOVLCS        DISTANCE, T
	SHLL           $6, T
	ADDQ           REPEATS, T
	VMOVDQU        (FROM), Y0
	VBROADCASTI128 (FROM), Y1
	VPSHUFB        repeat_fromSecondHalf(T), Y0, Y0
	VPSHUFB        repeat_fromFirstHalf(T), Y1, Y1
	VPOR           Y1, Y0, Y0
	VMOVDQU        Y0, (TO)
	LEAQ           (TO)(LENGTH*1), OUT
	MOVQ           NEXT, IN
	CMPQ           IN, IN_LIMIT
	JLT            inputLeft
	JMP            done

long:
	CMPL T, $(15+const_minMatch+255)
	JNE  checkRoom

moreLength:
	CMPQ    NEXT, IN_LIMIT
	JGE     done
	MOVBLZX (NEXT), T
	INCQ    NEXT
	ADDQ    T, LENGTH
	CMPL    T, $255
	JEQ     moreLength

checkRoom:
	LEAQ (TO)(LENGTH*1), T
	CMPQ T, OUT_LIMIT
	JGT  done

	TESTL DISTANCE, DISTANCE
	JZ    done
	LEAQ  (TO)(LENGTH*1), OUT
	MOVQ  NEXT, IN
	CMPL  DISTANCE, $16
	JCS   pattern
	CMPL  DISTANCE, $32
	JCS   narrow

wide:
	VMOVDQU (FROM), Y0
	VMOVDQU Y0, (TO)
	ADDQ    $32, FROM
	ADDQ    $32, TO
	CMPQ    TO, OUT
	JCS     wide
	JMP     sequence

narrow:
	VMOVDQU (FROM), X0
	VMOVDQU X0, (TO)
	ADDQ    $16, FROM
	ADDQ    $16, TO
	CMPQ    TO, OUT
	JCS     narrow
	JMP     sequence

pattern:
	SHLL           $6, DISTANCE
	ADDQ           patterns+72(FP), DISTANCE
	VBROADCASTI128 (FROM), Y0
	VPSHUFB        (DISTANCE), Y0, Y0
	MOVQ           32(DISTANCE), DISTANCE

repeat:
	VMOVDQU Y0, (TO)
	ADDQ    DISTANCE, TO
	CMPQ    TO, OUT
	JCS     repeat
	JMP     sequence

manyLiterals:
	LEAQ 1(IN), NEXT

moreLiterals:
	CMPQ    NEXT, IN_LIMIT
	JGE     done
	MOVBLZX (NEXT), T
	INCQ    NEXT
	ADDQ    T, LITERALS
	CMPL    T, $255
	JEQ     moreLiterals
	LEAQ    (NEXT)(LITERALS*1), T
	CMPQ    T, IN_LIMIT
	JGE     done
	LEAQ    32(OUT)(LITERALS*1), T
	CMPQ    T, OUT_LIMIT
	JGT     done
	XORL    T, T

copyLiterals:
	VMOVDQU (NEXT)(T*1), Y0
	VMOVDQU Y0, (OUT)(T*1)
	ADDQ    $32, T
	CMPQ    T, LITERALS
	JCS     copyLiterals
	JMP     match
