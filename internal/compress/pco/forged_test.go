package pco

import (
	"bytes"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// The streams here are put together from the format's page, for what today's library never writes.

// fields are pairs of a number of bits and a value. Zero bits stand for padding to a whole byte.
type fields []uint64

var pad = fields{0, 0}

func forge(parts ...fields) (data []byte) {
	pos := 0
	for field := range slices.Chunk(slices.Concat(parts...), 2) {
		if field[0] == 0 {
			pos = 8 * len(data)
		}
		for i := range field[0] {
			if pos%8 == 0 {
				data = append(data, 0)
			}
			data[pos/8] |= byte(field[1]>>i&1) << (pos % 8)
			pos++
		}
	}
	return data
}

var magic = fields{8, 'p', 8, 'c', 8, 'o', 8, '!'}

func version(major, minor uint64) fields {
	return slices.Concat(magic, fields{8, 3, 8, 0, 6, 0, 1, 0}, pad, fields{8, major, 8, minor})
}

// oneChunk is a file of n numbers.
func oneChunk(header fields, t Type, n uint64, chunk ...fields) []byte {
	return forge(header, fields{8, uint64(t), 24, n - 1}, slices.Concat(chunk...), pad, fields{8, 0})
}

func uint32s(n uint64, chunk ...fields) []byte { return oneChunk(version(4, 1), Uint32, n, chunk...) }

// oneBin is a variable of 32 bits.
func oneBin(lower, offsetBits uint64) fields { return fields{4, 0, 15, 1, 32, lower, 6, offsetBits} }

const middle = 1 << 31

var (
	classicPlain = fields{4, classic, 4, noDelta}
	// The page's example of second differences, as it is stored before and after version 3.
	example    = slices.Concat(oneBin(middle, 4), pad, fields{32, 1, 32, 2, 4, 0, 4, 10, 4, 0})
	oldExample = slices.Concat(fields{4, classic, 3, 2}, example)
	newExample = slices.Concat(fields{4, classic, 4, consecutive, 3, 2, 1, 0}, example)
	sums       = []uint32{1, 3, 5, 17, 29}
)

var forged = map[string]struct {
	data []byte
	want []uint32
}{
	"version 0":             {oneChunk(slices.Concat(magic, fields{8, 0}), Uint32, 5, oldExample), sums},
	"version 1":             {oneChunk(slices.Concat(magic, fields{8, 1}), Uint32, 5, oldExample), sums},
	"version 2":             {oneChunk(slices.Concat(magic, fields{8, 2, 6, 2, 3, 5}, pad, fields{8, 2}), Uint32, 5, oldExample), sums},
	"version 3, false hint": {oneChunk(slices.Concat(magic, fields{8, 2, 6, 63, 64, math.MaxUint64}, pad, fields{8, 3}), Uint32, 5, newExample), sums},
	"version 4.0":           {oneChunk(version(4, 0), Uint32, 5, newExample), sums},
	"a newer minor version": {oneChunk(version(4, 9), Uint32, 5, newExample), sums},
	"empty":                 {forge(magic, fields{8, 0, 8, 0}), nil},
	"consecutive secondary": {
		uint32s(3, fields{4, intMult, 32, 100, 4, consecutive, 3, 1, 1, 1}, oneBin(middle+1, 0), oneBin(middle+3, 0), pad, fields{32, 7, 32, 2}),
		[]uint32{702, 805, 908},
	},
	"lookbacks of both, from two starts and before them": {
		uint32s(5, fields{4, intMult, 32, 100, 4, lookback, 5, 23, 4, 1, 1, 1}, oneBin(1, 3), oneBin(middle+1, 0), oneBin(middle+2, 0), pad,
			fields{32, 10, 32, 20, 32, 3, 32, 4}, fields{3, 1, 3, 0, 3, 7}),
		[]uint32{1003, 2004, 1105, 1207, 102},
	},
	"more starts than numbers": {
		uint32s(1, fields{4, classic, 4, lookback, 5, 3, 4, 1, 1, 0}, fields{4, 0, 15, 0, 4, 0, 15, 0}, pad, fields{32, 10, 32, 20}),
		[]uint32{10},
	},
	"a negative prediction": { // 10 - 2x, halved
		uint32s(4, fields{4, classic, 4, convolution, 5, 1, 64, 1<<63 + 10, 5, 0, 32, middle - 2}, oneBin(middle+3, 0), pad, fields{32, 1}),
		[]uint32{1, 7, 3, 5},
	},
}

func TestForgedStreams(t *testing.T) {
	for name, c := range forged {
		got := make([]uint32, len(c.want))
		if err := Decode(unsafecast.Bytes(got), c.data, Uint32); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v and %v, want %v", name, got, err, c.want)
		}
	}
}

func floats(chunk ...fields) []byte { return oneChunk(version(4, 1), Float32, 5, chunk...) }

// refused has streams for five numbers, by what the error must say.
var refused = map[string][]byte{
	`corrupt: does not start with "pco!"`: []byte("PK\x03\x04 and more"),
	"unsupported: standalone version 4":   forge(magic, fields{8, 4}),
	"unsupported: format version 5.0":     oneChunk(version(5, 0), Uint32, 5, newExample),
	"unsupported: mode 5 of pco":          oneChunk(version(4, 2), Uint32, 5, fields{4, 5}),
	"unsupported: GCD":                    oneChunk(slices.Concat(magic, fields{8, 0}), Uint32, 5, fields{4, intMult}),
	"corrupt: no mode 5":                  uint32s(5, fields{4, 5}),
	"corrupt: no delta encoding 4":        uint32s(5, fields{4, classic, 4, 4}),
	"corrupt: of int32, want uint32":      oneChunk(version(4, 1), Int32, 5, newExample),
	"corrupt: of unknown type 99":         forge(version(4, 1), fields{8, uint64(Uint32), 24, 0}, classicPlain, oneBin(0, 0), pad, fields{8, 99}),
	"corrupt: holds 4 numbers, want 5":    uint32s(4, classicPlain, oneBin(0, 0)),
	"corrupt: holds 0 numbers, want 5":    forge(version(4, 1), fields{8, 0}),
	"corrupt: 16777216 numbers or more":   uint32s(1<<24, classicPlain, oneBin(0, 0)),
	"corrupt: 2 bytes follow":             append(uint32s(5, newExample), 0, 0),
	"corrupt: padding":                    uint32s(5, newExample, fields{1, 1}),
	"corrupt: cut short":                  uint32s(5, fields{4, dictionary, 25, 1<<25 - 1}),
	"corrupt: index 1 is outside":         uint32s(5, fields{4, dictionary, 25, 1}, pad, fields{32, 7, 4, noDelta}, oneBin(1, 0)),
	"corrupt: mode 1 and its setting":     uint32s(5, fields{4, intMult, 32, 0}),
	"corrupt: mode 3 and its setting":     uint32s(5, fields{4, floatQuant, 8, 1}),
	"corrupt: suit numbers of float32":    floats(fields{4, floatMult, 32, 0xff800000}), // infinity
	"corrupt: do not fit around bit 2":    floats(fields{4, floatQuant, 8, 2, 4, noDelta}, oneBin(0, 0), oneBin(4, 0)),
	"corrupt: do not fit around bit 3":    floats(fields{4, floatQuant, 8, 3, 4, noDelta}, oneBin(1<<29, 0), oneBin(0, 0)),
	"corrupt: order 0":                    uint32s(5, fields{4, classic, 4, consecutive, 3, 0, 1, 0}),
	"corrupt: window of 2^32":             uint32s(5, fields{4, classic, 4, lookback, 5, 31, 4, 0, 1, 0}),
	"corrupt: lookback of 3 is outside":   uint32s(5, fields{4, classic, 4, lookback, 5, 0, 4, 0, 1, 0}, oneBin(3, 0), oneBin(0, 0), pad, fields{32, 0}),
	"corrupt: lookback of 0 is outside":   uint32s(5, fields{4, classic, 4, lookback, 5, 23, 4, 0, 1, 0}, oneBin(0, 0), oneBin(0, 0), pad, fields{32, 0}),
	"corrupt: convolution overflows":      uint32s(5, fields{4, classic, 4, convolution, 5, 0, 64, 1 << 63, 5, 0, 32, 0}),
	"corrupt: has 32768 states":           uint32s(5, classicPlain, fields{4, 15, 15, 2}),
	"corrupt: 3 bins with 2 tANS states":  uint32s(5, classicPlain, fields{4, 1, 15, 3}),
	"corrupt: 0 bins":                     uint32s(5, classicPlain, fields{4, 0, 15, 0}),
	"corrupt: offsets of 33 bits":         uint32s(5, classicPlain, oneBin(0, 33)),
	"corrupt: add up to 3, want 2":        uint32s(5, classicPlain, fields{4, 1, 15, 2, 1, 1, 38, 0, 1, 0, 38, 0}),
}

func TestRefusals(t *testing.T) {
	sentinels := map[string]error{"corrupt": gozarr.ErrCorrupt, "unsupported": gozarr.ErrUnsupported}
	for want, data := range refused {
		kind, text, _ := strings.Cut(want, ": ")
		typ := Uint32
		if TypeOf(data) == Float32 {
			typ = Float32
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := Decode(make([]byte, 20), data, typ)
		runtime.ReadMemStats(&after)
		if !errors.Is(err, sentinels[kind]) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %s", err, want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 {
			t.Errorf("%s: %d bytes were allocated", want, allocated)
		}
	}
}

func TestLimits(t *testing.T) {
	// Each chunk is the one number 7, with two bins that share the largest table.
	bin := fields{maxStatesLog, maxStates/2 - 1, 32, 7, 6, 0}
	chunk := slices.Concat(fields{8, uint64(Uint32), 24, 0}, classicPlain, fields{4, maxStatesLog, 15, 2}, bin, bin, pad, fields{4 * maxStatesLog, 0, 1, 0}, pad)
	tables := func(n int) []byte { return forge(version(4, 1), slices.Repeat(chunk, n), fields{8, 0}) }
	// The number 7, and then each the same as the last.
	window := func(n uint64) []byte {
		return uint32s(n, fields{4, classic, 4, lookback, 5, 23, 4, 0, 1, 0}, oneBin(1, 0), oneBin(middle, 0), pad, fields{32, 7})
	}
	for _, c := range []struct {
		data    []byte
		count   int
		refusal string
	}{
		{tables(60), 60, ""},
		{tables(70), 70, "8 states for each number"},
		{window(maxLookback), maxLookback, ""},
		{window(maxLookback + 1), maxLookback + 1, "lookback window of 16777216"},
	} {
		got := make([]uint32, c.count)
		err := Decode(unsafecast.Bytes(got), c.data, Uint32)
		if c.refusal == "" && (err != nil || slices.Min(got) != 7 || slices.Max(got) != 7) {
			t.Errorf("%d numbers: got %d to %d and %v, want all 7", c.count, slices.Min(got), slices.Max(got), err)
		}
		if c.refusal != "" && (!errors.Is(err, gozarr.ErrUnsupported) || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%d numbers: got %v, want %s", c.count, err, c.refusal)
		}
	}
}

func TestEveryCutIsNoticed(t *testing.T) {
	for _, s := range loadStreams(t, "testdata/made.bin") {
		dst := s.room()
		for length := len(s.data) - 1; length >= 0; length -= 1 + (len(s.data)-length)/8 {
			if err := Decode(dst, s.data[:length], s.typ); !errors.Is(err, gozarr.ErrCorrupt) || !strings.Contains(err.Error(), "cut short") {
				t.Fatalf("%s, cut to %d bytes: %v", s.name, length, err)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, s := range loadStreams(f, "testdata/made.bin") {
		if s.count <= math.MaxUint16 {
			f.Add(s.data, uint16(s.count))
		}
	}
	for _, c := range forged {
		f.Add(c.data, uint16(len(c.want)))
	}
	for _, data := range refused {
		f.Add(data, uint16(5))
	}
	other := new(decoder) // It is too large to make anew for each input.
	f.Fuzz(func(t *testing.T, data []byte, count uint16) {
		s := stream{typ: TypeOf(data), count: int(count)}
		if !s.typ.known() {
			s.typ = Uint32
		}
		got := s.room()
		if err := Decode(got, data, s.typ); err != nil {
			if !errors.Is(err, gozarr.ErrCorrupt) && !errors.Is(err, gozarr.ErrUnsupported) {
				t.Fatal(err)
			}
			return
		}
		// Nothing may come from the destination, or from what a recycled decoder has seen.
		want := make([]byte, len(got))
		other.reader = reader{src: data}
		for _, v := range []*variable{&other.lookbacks, &other.primary, &other.secondary} {
			v.latents, v.binOf, v.states = batch{}, [batchSize]uint16{}, [4]uint16{}
		}
		if err := other.decodeFile(want, s.typ); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("a cleared decoder gives other numbers, and the error %v", err)
		}
	})
}
