package deflate

import (
	"bytes"
	stdflate "compress/flate"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

func encode(plain []byte, level int) []byte {
	stream, _ := appendRaw(nil, plain, level)
	return stream
}

// checkStream has the standard library decode all of a stream.
func checkStream(t *testing.T, stream, plain []byte) {
	t.Helper()
	r := bytes.NewReader(stream)
	if got, err := io.ReadAll(stdflate.NewReader(r)); err != nil || !bytes.Equal(got, plain) || r.Len() > 0 {
		t.Fatalf("%d bytes decode to %d with %d left over, %v", len(plain), len(got), r.Len(), err)
	}
}

func noise(seed byte, n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b)
	return b
}

func TestEncodedStreamsDecode(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for i := range 150 {
		plain := bytestest.Sample(rng, bytestest.Scaled(rng, 18)-1)
		checkStream(t, encode(plain, 1+i%MaxLevel), plain)
	}
	for _, n := range []int{0, 1, 3, 4, 5, math.MaxUint16, math.MaxUint16 + 1} {
		for _, level := range []int{0, 1, MaxLevel} {
			checkStream(t, encode(make([]byte, n), level), make([]byte, n))
		}
	}
}

func TestUnknownLevelsAreRefused(t *testing.T) {
	for _, level := range []int{-1, MaxLevel + 1} {
		if _, err := AppendZlib(nil, nil, level); err == nil {
			t.Errorf("level %d is accepted", level)
		}
	}
}

// The second input is encoded after one that it is nearly a part of, so that what is left
// in the tables and the window looks like matches.
func TestOutputDoesNotDependOnEarlierInputs(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	used := new(encoder)
	for i := range 40 {
		earlier := bytestest.Sample(rng, bytestest.Scaled(rng, 17))
		plain, level := earlier[:rng.IntN(len(earlier))], 1+i%MaxLevel
		if i%8 == 0 {
			used.matcher.used = max(used.matcher.used, math.MaxUint32-uint64(rng.IntN(8*ringSize)))
		}
		used.append(nil, earlier, 1+rng.IntN(6))
		if !bytes.Equal(used.append(nil, plain, level), new(encoder).append(nil, plain, level)) {
			t.Fatalf("case %d: a used encoder gives other bytes", i)
		}
	}
}

// Stamps wrap around in an input of 4 GiB. A high base brings that about sooner.
func TestStampsMayWrapAround(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for level := 1; level <= 6; level++ {
		plain := bytestest.Sample(rng, ringSize+maxDistance+5000)
		e := new(encoder)
		e.matcher.reset(efforts[level], len(plain))
		e.matcher.base = 1<<32 - ringSize
		checkStream(t, e.appendBlocks(nil, plain), plain)
	}
}

func TestMatchesReachTheWholeWindowAndNoFurther(t *testing.T) {
	const repeated = 6000
	for _, level := range []int{1, 5, MaxLevel} {
		for _, distance := range []int{maxDistance - 1, maxDistance, maxDistance + 1} {
			// Noise is skimmed, and zeros are not.
			for _, filler := range [][]byte{noise(1, distance-repeated), make([]byte, distance-repeated)} {
				plain := slices.Concat(filler[:9000], noise(2, repeated), filler, noise(2, repeated))
				stream := encode(plain, level)
				checkStream(t, stream, plain)
				cost := len(stream) - len(encode(plain[:len(plain)-repeated], level))
				if found := cost < repeated/4; found != (distance <= maxDistance) {
					t.Errorf("level %d: a repeat from %d back costs %d bytes", level, distance, cost)
				}
			}
		}
	}
}

func TestNoiseIsStoredAndWhatFollowsIsNot(t *testing.T) {
	random, labels := noise(3, 200_000), bytestest.Labels(2, 8, 500, 50_000)
	for _, level := range []int{1, 6} {
		alone := encode(random, level)
		checkStream(t, alone, random)
		plain := slices.Concat(random, labels)
		both := encode(plain, level)
		checkStream(t, both, plain)
		if len(alone) > len(random)*1001/1000 || len(both) > len(alone)+len(encode(labels, level))+2000 {
			t.Errorf("level %d: noise takes %d bytes, and %d with labels", level, len(alone), len(both))
		}
	}
}

func TestCodesKeepToTheirLimit(t *testing.T) {
	fibonacci := []int{1, 1}
	for i := 2; i < 19; i++ {
		fibonacci = append(fibonacci, fibonacci[i-1]+fibonacci[i-2])
	}
	for _, limit := range []uint8{7, maxCodeLength} {
		var h huffmanWriter
		h.build(fibonacci, limit)
		if slices.Max(h.lengths[:]) > limit || !new(code).init(h.lengths[:]) {
			t.Errorf("limit %d: lengths %v", limit, h.lengths[:len(fibonacci)])
		}
	}
}

func TestCountersCompressAsWithZlib(t *testing.T) {
	var plain []byte
	for i := range uint32(100_000) {
		plain = le.AppendUint32(plain, i)
	}
	const zlibSize = 138363 // Python's zlib.compress at level 5
	for level := 1; level <= MaxLevel; level++ {
		if b, err := AppendZlib(nil, plain, level); err != nil || len(b) > zlibSize*103/100 {
			t.Errorf("level %d: %d bytes, %v", level, len(b), err)
		}
	}
}

func TestLabelsCompressAsWithZlib(t *testing.T) {
	for _, c := range []struct {
		size, side int
		zlibSizes  [4]int // of Python's zlib.compress
	}{
		{1, 32, [...]int{4531, 1753, 1588, 1586}},
		{1, 50, [...]int{4825, 8533, 1175, 1179}},
		{2, 8, [...]int{8724, 4283, 4286, 4288}},
		{2, 37, [...]int{3781, 6723, 1418, 1404}},
		{4, 8, [...]int{9208, 4310, 3082, 3062}},
		{4, 50, [...]int{2443, 2335, 1664, 1225}},
		{8, 16, [...]int{7027, 5323, 2269, 2092}},
	} {
		plain := bytestest.Labels(c.size, c.side, 1000, 200_000)
		for i, level := range []int{1, 5, 6, 9} {
			if b, err := AppendZlib(nil, plain, level); err != nil || len(b) > c.zlibSizes[i]*103/100 {
				t.Errorf("%v, level %d: %d bytes, %v", c, level, len(b), err)
			}
		}
	}
}

// FuzzEncode repeats its input with changes, to reach sizes at which the rings wrap.
func FuzzEncode(f *testing.F) {
	rng := rand.New(rand.NewPCG(7, 7))
	for level := range uint8(MaxLevel + 1) {
		f.Add(bytestest.Sample(rng, 900), level, level, uint16(level)*1000)
	}
	f.Fuzz(func(t *testing.T, part []byte, level, repeats uint8, gap uint16) {
		plain := slices.Clone(part)
		for i := 0; i < int(repeats) && len(plain) < 100_000; i++ {
			plain = append(append(plain, noise(byte(i/2), int(gap)>>(i%8))...), part[len(part)*i/256:]...)
		}
		level %= MaxLevel + 1
		stream := encode(plain, int(level))
		checkStream(t, stream, plain)
		if level > 0 && !bytes.Equal(stream, new(encoder).append(nil, plain, int(level))) {
			t.Fatal("a used encoder gives other bytes")
		}
	})
}
