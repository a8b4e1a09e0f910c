//go:build !purego

#include "textflag.h"

// func permute(b *byte, order *[2]uint64, n int)
TEXT ·permute(SB), NOSPLIT, $0-24
	MOVQ           b+0(FP), DI
	MOVQ           order+8(FP), AX
	MOVQ           n+16(FP), CX
	VBROADCASTI128 (AX), Y1

loop:
	VMOVDQU (DI), Y0
	VPSHUFB Y1, Y0, Y0
	VMOVDQU Y0, (DI)
	ADDQ    $32, DI
	SUBQ    $32, CX
	JNZ     loop
	VZEROUPPER
	RET
