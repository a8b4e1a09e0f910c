//go:build !purego

#include "textflag.h"

// TOTAL adds up the eight 32-bit parts of a vector.
#define TOTAL(y, x, to) \
	VEXTRACTI128 $1, y, X0; \
	VPADDD       X0, x, x;  \
	VPHADDD      x, x, x;   \
	VPHADDD      x, x, x;   \
	VMOVD        x, to

// func adlerSums(b []byte, weights *[32]byte) (sum, weighted uint32)
TEXT ·adlerSums(SB), NOSPLIT, $0-40
	MOVQ     b_base+0(FP), SI
	MOVQ     b_len+8(FP), CX
	MOVQ     weights+24(FP), AX
	VMOVDQU  (AX), Y7
	VPCMPEQW Y6, Y6, Y6
	VPSRLW   $15, Y6, Y6 // ones
	VPXOR    Y5, Y5, Y5
	VPXOR    Y2, Y2, Y2  // the sum
	VPXOR    Y3, Y3, Y3  // the sum of the sums before each vector
	VPXOR    Y4, Y4, Y4  // the sum weighted within each vector

loop:
	VMOVDQU    (SI), Y0
	VPADDD     Y2, Y3, Y3
	VPSADBW    Y5, Y0, Y1
	VPADDD     Y1, Y2, Y2
	VPMADDUBSW Y7, Y0, Y0
	VPMADDWD   Y6, Y0, Y0
	VPADDD     Y0, Y4, Y4
	ADDQ       $32, SI
	SUBQ       $32, CX
	JNZ        loop

	VPSLLD $5, Y3, Y3
	VPADDD Y3, Y4, Y4
	TOTAL(Y2, X2, AX)
	TOTAL(Y4, X4, BX)
	MOVL   AX, sum+32(FP)
	MOVL   BX, weighted+36(FP)
	VZEROUPPER
	RET
