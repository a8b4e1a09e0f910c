//go:build ignore

// This program writes the AVX2 and NEON kernels that transpose a tile.
//
// A square is as many vectors of 16 bytes as each has elements. Interleaving the first
// half of the vectors with the second half rotates the bits of an element's number left
// by one, so log2(side) such rounds exchange its row and its column.
//
// The inner loop goes down the columns, to finish with a cache line of the chunk before
// it starts on others.
package main

import (
	"fmt"
	"log"
	"math/bits"
	"os"
	"strings"
)

var out strings.Builder

// emit writes instructions and labels, one to a line.
func emit(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		if line = strings.TrimSpace(line); strings.HasSuffix(line, ":") {
			fmt.Fprintf(&out, "\n%s\n", line)
		} else if line != "" {
			fmt.Fprintf(&out, "\t%s\n", line)
		}
	}
}

// columnsAhead must not exceed the constant of that name in the package.
const columnsAhead = 16

// avx2 writes the loops for one direction. DI is the tile, SI the chunk and BX the list
// of columns. R8 is the length of a row in bytes. CX and DX are the square's first column
// and row, and R9 and R10 their last values.
func avx2(size int, direction string) {
	side := 16 / size
	emit(`%[1]s:
		XORL DX, DX
		LEAQ (BX)(CX*8), R11
		%[1]sSquare:
		LEAQ (SI)(DX*%[2]d), R12
		MOVQ DX, R13
		IMULQ R8, R13
		ADDQ DI, R13
		LEAQ (R13)(CX*%[2]d), R13`, direction, size)
	// These two return the address of vector i, and must be asked in order.
	inChunk := func(i int) string {
		emit("MOVQ %d(R11), AX", 8*(i+columnsAhead))
		emit("PREFETCHT0 (R12)(AX*1)")
		emit("MOVQ %d(R11), AX", 8*i)
		return "(R12)(AX*1)"
	}
	inTile := func(i int) string {
		if i%2 == 1 {
			return "(R13)(R8*1)"
		}
		if i > 0 {
			emit("LEAQ (R13)(R8*2), R13")
		}
		return "(R13)"
	}
	from, to := inChunk, inTile
	if direction == "gather" {
		from, to = to, from
	}

	// A register holds two vectors, half a square apart. That makes the last round one
	// exchange of quarters within each register.
	half, bank := side/2, 0
	for i := range half {
		emit("VMOVDQU %s, X%d", from(i), i)
	}
	for i := range half {
		emit("VINSERTI128 $1, %s, Y%d, Y%[2]d", from(half+i), i)
	}
	width := map[int]string{1: "BW", 2: "WD", 4: "DQ"}[size]
	for n := 1; n < half; n, bank = 2*n, bank^8 {
		for i := range half / 2 {
			emit("VPUNPCKL%s Y%d, Y%d, Y%d", width, bank+half/2+i, bank+i, bank^8+2*i)
			emit("VPUNPCKH%s Y%d, Y%d, Y%d", width, bank+half/2+i, bank+i, bank^8+2*i+1)
		}
	}
	for i := range half {
		emit("VPERMQ $0xD8, Y%d, Y%[1]d", bank+i)
		emit("VMOVDQU X%d, %s", bank+i, to(2*i))
		emit("VEXTRACTI128 $1, Y%d, %s", bank+i, to(2*i+1))
	}

	for _, l := range [][3]string{{"DX", "R10", direction + "Square"}, {"CX", "R9", direction}} {
		emit(`ADDQ $%[4]d, %[1]s
			CMPQ %[1]s, %[2]s
			JLE %[3]s
			SUBQ $%[4]d, %[1]s
			CMPQ %[1]s, %[2]s
			MOVQ %[2]s, %[1]s
			JLT %[3]s`, l[0], l[1], l[2], side)
	}
	emit("VZEROUPPER\nRET")
}

func avx2Kernel(size int) {
	emit(`MOVQ tile+0(FP), DI
		MOVQ chunk+8(FP), SI
		MOVQ columns+16(FP), BX
		MOVQ width+24(FP), R9
		MOVQ height+32(FP), R10
		IMUL3Q $%d, R9, R8
		SUBQ $%[2]d, R9
		SUBQ $%[2]d, R10
		XORL CX, CX
		CMPB gather+40(FP), $0
		JNE gather`, size, 16/size)
	avx2(size, "scatter")
	avx2(size, "gather")
}

// neon writes the loops for one direction. R0 is the tile, R1 the chunk and R2 the list
// of columns. R5 is the length of a row in bytes. R6 and R7 are the square's first column
// and row, and R3 and R4 their last values.
func neon(size int, direction string) {
	side := 16 / size
	emit(`%[1]s:
		MOVD ZR, R7
		ADD R6<<3, R2, R8
		%[1]sSquare:
		ADD R7<<%[2]d, R1, R9
		MADD R5, R0, R7, R10
		ADD R6<<%[2]d, R10`, direction, bits.TrailingZeros(uint(size)))
	for i := range side {
		if direction == "gather" {
			emit("VLD1.P (R10)(R5), [V%d.B16]", i)
		} else {
			emit("MOVD %d(R8), R11\nADD R9, R11\nVLD1 (R11), [V%d.B16]", 8*i, i)
		}
	}
	lanes, bank := map[int]string{1: "B16", 2: "H8", 4: "S4", 8: "D2"}[size], 0
	for n := 1; n < side; n, bank = 2*n, bank^16 {
		for i := range side {
			emit("VZIP%[2]d V%[3]d.%[1]s, V%[4]d.%[1]s, V%[5]d.%[1]s", lanes, 1+i%2, bank+side/2+i/2, bank+i/2, bank^16+i)
		}
	}
	for i := range side {
		if direction == "gather" {
			emit("MOVD %d(R8), R11\nADD R9, R11\nVST1 [V%d.B16], (R11)", 8*i, bank+i)
		} else {
			emit("VST1.P [V%d.B16], (R10)(R5)", bank+i)
		}
	}

	for _, l := range [][3]string{{"R7", "R4", direction + "Square"}, {"R6", "R3", direction}} {
		emit(`ADD $%[4]d, %[1]s
			CMP %[2]s, %[1]s
			BLE %[3]s
			SUB $%[4]d, %[1]s
			CMP %[2]s, %[1]s
			MOVD %[2]s, %[1]s
			BLT %[3]s`, l[0], l[1], l[2], side)
	}
	emit("RET")
}

func neonKernel(size int) {
	emit(`MOVD tile+0(FP), R0
		MOVD chunk+8(FP), R1
		MOVD columns+16(FP), R2
		MOVD width+24(FP), R3
		MOVD height+32(FP), R4
		LSL $%d, R3, R5
		SUB $%[2]d, R3
		SUB $%[2]d, R4
		MOVD ZR, R6
		MOVBU gather+40(FP), R7
		CBNZ R7, gather`, bits.TrailingZeros(uint(size)), 16/size)
	neon(size, "scatter")
	neon(size, "gather")
}

func main() {
	for name, kernel := range map[string]func(int){"squares_amd64.s": avx2Kernel, "squares_arm64.s": neonKernel} {
		out.Reset()
		out.WriteString("// Code generated by gen_squares.go. DO NOT EDIT.\n\n//go:build !purego\n\n#include \"textflag.h\"\n")
		for _, size := range []int{1, 2, 4, 8} {
			fmt.Fprintf(&out, "\nTEXT ·squares%d(SB), NOSPLIT, $0-41\n", size)
			kernel(size)
		}
		if err := os.WriteFile(name, []byte(out.String()), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
