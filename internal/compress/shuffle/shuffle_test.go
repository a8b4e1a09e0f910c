package shuffle

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

var sizes = []int{1, 2, 3, 4, 7, 8, 12, 16, 24}

func random(rng *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(rng.Uint32())
	}
	return b
}

// unwritten is what a destination holds at first.
const unwritten = 0x5A

// check has fill write into the middle of a buffer, which must change nowhere else.
func check(t *testing.T, name string, size int, want []byte, fill func(dst []byte)) {
	t.Helper()
	guard := bytes.Repeat([]byte{0xA5}, 65)
	got := bytes.Join([][]byte{guard, guard}, bytes.Repeat([]byte{unwritten}, len(want)))
	fill(got[len(guard):][:len(want)])
	if !bytes.Equal(got, bytes.Join([][]byte{guard, guard}, want)) {
		t.Fatalf("%s of %d bytes in elements of %d disagrees with the model", name, len(want), size)
	}
}

func TestBytesAgreeWithModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, size := range sizes {
		for n := range 140 {
			src := random(rng, n*size+rng.IntN(size))
			want := bytes.Clone(src)
			for i := range n * size {
				want[i%size*n+i/size] = src[i]
			}
			check(t, "Bytes", size, want, func(dst []byte) { Bytes(dst, src, size) })
			check(t, "splitPortable", size, want[:n*size], func(dst []byte) { splitPortable(dst, n, src[:n*size], size) })
			check(t, "UndoBytes", size, src, func(dst []byte) { UndoBytes(dst, want, size) })

			first := rng.IntN(n/2 + 1)
			part, planes := src[first*size:(n-rng.IntN(n/2+1))*size], Planes(nil, want, size)
			check(t, "Join", size, part, func(dst []byte) { Join(dst, planes, first) })
			check(t, "joinPortable", size, part, func(dst []byte) { joinPortable(dst, planes, first) })
		}
	}
}

func TestHugeElementsTakeNoMemory(t *testing.T) {
	dst, src := make([]byte, 1<<16), make([]byte, 1<<16)
	if n := testing.AllocsPerRun(1, func() { UndoBytes(dst, src, len(src)/2) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestBitsAgreeWithModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, size := range sizes {
		for _, n := range []int{8, 64, 248, 256, 264, 1000, Tile, Tile + 8, 2*Tile + 520} {
			src := random(rng, n*size+rng.IntN(size))
			want := append(make([]byte, n*size), src[n*size:]...)
			for bit := range n * size * 8 {
				to := bit%(size*8)*n + bit/(size*8)
				want[to/8] |= src[bit/8] >> (bit % 8) & 1 << (to % 8)
			}
			check(t, "Bits", size, want, func(dst []byte) { Bits(dst, src, size, make([]byte, Tile*size)) })

			j, first := rng.IntN(size), rng.IntN(n/16+1)*8
			rows, plane := want[j*n:(j+1)*n], make([]byte, n)
			for i := range plane {
				plane[i] = src[i*size+j]
			}
			check(t, "PlaneFromBits", size, plane[first:], func(dst []byte) { PlaneFromBits(dst, rows, first) })
			check(t, "gatherBitsPortable", size, plane, func(dst []byte) { gatherBitsPortable(dst, rows, n/8) })
			check(t, "scatterBitsPortable", size, rows, func(dst []byte) { scatterBitsPortable(dst, n/8, plane) })
		}
	}
}

func TestSwapAgreesWithModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for _, size := range []int{2, 4, 8} {
		for n := range 200 {
			src := random(rng, n)
			want := bytes.Clone(src)
			for element := range slices.Chunk(want[:n-n%size], size) {
				slices.Reverse(element)
			}
			check(t, "Swap", size, want, func(dst []byte) { Swap(dst[:copy(dst, src)], size) })
			check(t, "swapPortable", size, want, func(dst []byte) { swapPortable(dst[:copy(dst, src)], size) })
		}
	}
}
