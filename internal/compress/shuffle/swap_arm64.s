//go:build !purego

#include "textflag.h"

// func permute(b *byte, order *[2]uint64, n int)
TEXT ·permute(SB), NOSPLIT, $0-24
	MOVD b+0(FP), R0
	MOVD order+8(FP), R1
	MOVD n+16(FP), R2
	VLD1 (R1), [V1.B16]

loop:
	VLD1   (R0), [V0.B16]
	VTBL   V1.B16, [V0.B16], V0.B16
	VST1.P [V0.B16], 16(R0)
	SUBS   $16, R2
	BNE    loop
	RET
