package zstd

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

// checkFrame has us and both libraries read a frame, one also as a stream, which
// holds matches to the declared window.
func checkFrame(t *testing.T, frame, plain []byte) {
	t.Helper()
	got := make([]byte, len(plain))
	for _, decode := range []func(dst, src []byte) (int, error){Decode, decodeLibrary, decodeGo} {
		clear(got)
		if n, err := decode(got, frame); err != nil || !bytes.Equal(got[:n], plain) {
			t.Fatalf("%d bytes decode to %d, %v", len(plain), n, err)
		}
		if len(plain) > 0 {
			if _, err := decode(got[1:], frame); !errors.Is(err, io.ErrShortBuffer) {
				t.Fatalf("a short buffer for %d bytes gives %v", len(plain), err)
			}
		}
	}
	r, err := zstd.NewReader(bytes.NewReader(frame), zstd.WithDecoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if _, err := io.ReadFull(r, got); err != nil || !bytes.Equal(got, plain) {
		t.Fatalf("%d bytes stream wrongly: %v", len(plain), err)
	}
}

func TestLevelsAndChecksums(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, level := range []int{MinLevel, -5, 0, 1, 3, 9} {
		for _, size := range []int{0, 1, 255, 256, 5000, 300_000} {
			plain := bytestest.Sample(rng, size)
			for _, checksum := range []bool{false, true} {
				frame, err := Append([]byte("x"), plain, level, checksum)
				if err != nil || frame[0] != 'x' {
					t.Fatal(err)
				}
				frame = frame[1:]
				checkFrame(t, frame, plain)
				var header zstd.Header
				if err := header.Decode(frame); err != nil || !header.HasFCS || size > 0 && header.HasCheckSum != checksum {
					t.Fatalf("level %d, %d bytes: header %+v, %v", level, size, header, err)
				}
				frame[len(frame)-1]++
				if _, err := Decode(make([]byte, size), frame); header.HasCheckSum && err == nil {
					t.Fatalf("level %d, %d bytes: a wrong checksum passes", level, size)
				}
			}
		}
	}
}

func TestOwnEncoderMatchesLibrary(t *testing.T) {
	if !hasEncoder(DefaultLevel, 1<<20) {
		t.Skip("this build or processor has only the libraries' encoders")
	}
	rng := rand.New(rand.NewPCG(2, 2))
	fence := bytestest.NewFence(t, 20<<20)
	ours, theirs := 0, 0
	for i := range 200 {
		plain := bytestest.Sample(rng, 256+bytestest.Scaled(rng, 19)+i%8/7*(maxBlockSize-256))
		if i == 0 { // repeats from inside and outside the window
			part := bytestest.Sample(rng, 1<<18)
			plain = slices.Concat(part, make([]byte, 8<<20-len(part)-1), part, make([]byte, 8<<20-len(part)+1), part)
		}
		frame, err := appendOwn(nil, fence.Copy(plain), i%2 == 0)
		if err != nil {
			t.Fatal(err)
		}
		checkFrame(t, frame, plain)
		if again, _ := appendOwn(nil, plain, i%2 == 0); !bytes.Equal(again, frame) {
			t.Fatalf("case %d is written differently a second time", i)
		}
		reference, _ := appendLibrary(nil, plain, DefaultLevel, i%2 == 0)
		ours, theirs = ours+len(frame), theirs+len(reference)
	}
	if ours > theirs*105/100 {
		t.Errorf("wrote %d bytes, and the library %d", ours, theirs)
	}
}

func TestNumbersCompressAsWithLibrary(t *testing.T) {
	source := rand.NewPCG(8, 8)
	rng, row := rand.New(source), make([]float64, 500)
	for i := range row {
		row[i] = 280 + rng.NormFloat64()
	}
	fence := bytestest.NewFence(t, 1<<20)
	for name, value := range map[string]func(i int) float64{
		"rounded noise": func(i int) float64 { return math.Round(100*(280+math.Sin(float64(i)/50)+rng.NormFloat64())) / 100 },
		"few levels":    func(int) float64 { return 1 + float64(rng.IntN(64))/64 },
		"smooth":        func(i int) float64 { return 280 + 20*math.Sin(float64(i)/5000) },
		"ramps":         func(i int) float64 { return float64(i%500+i/500) / 4 },
		"edited rows":   func(i int) float64 { return row[i%500] + float64(rng.IntN(10)/9)*rng.NormFloat64() },
		"stripes":       func(i int) float64 { return row[i%500*(i/100%2)+rng.IntN(500)*(1-i/100%2)] },
	} {
		for _, size := range []int{1025, 4096, maxBlockSize + 3, 3*maxBlockSize + 50} {
			source.Seed(9, 9)
			var plain []byte
			for i := 0; len(plain) < size; i++ {
				plain = le.AppendUint32(plain, math.Float32bits(float32(value(i))))
			}
			plain = plain[:size]
			frame, err := Append(nil, fence.Copy(plain), DefaultLevel, true)
			reference, _ := appendLibrary(nil, plain, DefaultLevel, true)
			if err != nil || len(frame) > len(reference)*11/10 {
				t.Errorf("%d bytes of %s take %d, %v; the library writes %d", size, name, len(frame), err, len(reference))
			}
			checkFrame(t, frame, plain)
		}
	}
}

func TestLabelsCompressAsWithLibrary(t *testing.T) {
	for _, size := range []int{1, 2, 3, 4, 8} {
		for _, side := range []int{2, 3, 4, 6, 16, 100} {
			plain := bytestest.Labels(size, side, 1000, min(side<<16, 1<<20))
			frame, err := Append(nil, plain, DefaultLevel, true)
			reference, _ := appendLibrary(nil, plain, DefaultLevel, true)
			if err != nil || len(frame) > len(reference)*11/10 {
				t.Errorf("squares of %d in elements of %d: %d bytes, %v; the library writes %d", side, size, len(frame), err, len(reference))
			}
			checkFrame(t, frame, plain)
		}
	}
}

func TestBoundDoubtsDeclaredSizes(t *testing.T) {
	// One block that repeats a byte 16 times, after a header that claims 16 and then 2^30.
	frame := []byte("\x28\xb5\x2f\xfd\xa0\x10\x00\x00\x00\x83\x00\x00a")
	if n, err := Bound(frame); n != 16 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	le.PutUint32(frame[5:], 1<<30)
	if n, err := Bound(frame); err == nil {
		t.Errorf("got %d", n)
	}
}

func FuzzBound(f *testing.F) {
	rng := rand.New(rand.NewPCG(3, 3))
	for i := range 6 {
		frame, _ := Append(nil, bytestest.Sample(rng, i*200), 1, i%2 == 0)
		f.Add(append(frame, "\x50\x2a\x4d\x18\x01\x00\x00\x00x"...))
	}
	dst := make([]byte, 1<<16)
	f.Fuzz(func(t *testing.T, src []byte) {
		most, _ := Bound(src)
		if n, err := Decode(dst, src); err == nil && n > most {
			t.Fatalf("decodes to %d bytes, over its bound of %d", n, most)
		}
	})
}

func FuzzEncode(f *testing.F) {
	f.Add(bytestest.Sample(rand.New(rand.NewPCG(4, 4)), 700), uint8(200))
	f.Fuzz(func(t *testing.T, data []byte, copies uint8) {
		plain := make([]byte, 256)
		for i := range int(copies) {
			plain = append(append(plain, data[:min(len(data), 2000)]...), byte(i*i))
		}
		frame, err := Append(nil, plain, DefaultLevel, true)
		if hasEncoder(DefaultLevel, 1<<20) {
			frame, err = appendOwn(nil, plain, true)
		}
		if err != nil {
			t.Fatal(err)
		}
		checkFrame(t, frame, plain)
	})
}
