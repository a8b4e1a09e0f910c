package codec_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/testing/bytestest"
	"github.com/gozarr/gozarr/metadata"
)

// promises is the contract: what codec.go and a codec's traits say of it.
var promises = map[string]func(*subject) error{
	"kind":        checkKind,
	"bounds":      checkBounds,
	"source":      checkSourceUnchanged,
	"retention":   checkNothingRetained,
	"destination": checkDestinationWritten,
	"truncation":  checkTruncation,
	"damage":      checkDamage,
	"concurrency": checkConcurrentUse,
	"reader":      checkReader,
	"lossless":    checkLossless,
	"checksum":    checkChecksum,
	"decode only": checkDecodeOnly,
	"shorthand":   checkShorthand,
	"v2 id":       checkV2ID,
}

// registeredSubjects binds every case of a registered codec.
func registeredSubjects(t testing.TB, name string) (all []*subject) {
	traits, _ := codectraits.Find(name, 3)
	factory, _, err := codec.FindFactory(name, 3)
	if err != nil {
		t.Fatal(err)
	}
	if slices.Contains(pipelineStages, name) {
		factory, traits.Kind = throughPipeline(name, traits.Kind), codectraits.ArrayToBytes
	}
	for _, c := range contractCases[name] {
		subjects, err := subjectsOf(traits, factory, c)
		if err != nil {
			t.Fatalf("%s %s: %v", name, c.config, err)
		}
		all = append(all, subjects...)
	}
	return all
}

func TestContract(t *testing.T) {
	for _, name := range codec.Names() {
		// Other tests register faulty codecs on purpose, under such names.
		if contractCases[name] == nil && !strings.HasPrefix(name, "test.") {
			t.Errorf("%s has no entry in contractCases", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(contractCases)) {
		t.Run(name, func(t *testing.T) {
			for _, s := range registeredSubjects(t, name) {
				for promise, check := range promises {
					if err := catchPanic(func() error { return check(s) }); err != nil {
						t.Errorf("%s, %s: %s: %v", s.config, s.label, promise, err)
					}
				}
			}
		})
	}
}

// FuzzContract gives any bytes to any codec's decoder.
func FuzzContract(f *testing.F) {
	var subjects []*subject
	for _, name := range slices.Sorted(maps.Keys(contractCases)) {
		for _, s := range registeredSubjects(f, name) {
			takesBytes := s.out.Serialized || !s.out.Type.Variable()
			if takesBytes {
				f.Add(uint16(len(subjects)), s.encoded(0).Bytes)
				subjects = append(subjects, s)
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint16, stored []byte) {
		s := subjects[int(which)%len(subjects)]
		if _, _, err := s.decodeUntrusted(stored); err != nil {
			t.Fatalf("%s %s, %s: %v", s.traits.Name, s.config, s.label, err)
		}
	})
}

func catchPanic(run func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v", r)
		}
	}()
	return run()
}

func checkKind(s *subject) error {
	if s.kind() == codectraits.Unknown || s.in.Format == 3 && s.kind() != s.traits.Kind {
		return fmt.Errorf("it is registered as kind %d, and is bound as kind %d", s.traits.Kind, s.kind())
	}
	if s.out.Serialized != (s.kind() != codectraits.ArrayToArray) || s.out.Format != s.in.Format {
		return fmt.Errorf("it describes its output as %+v", s.out)
	}
	if v, ok := s.codec.(codec.Validator); ok && !s.traits.DecodeOnly {
		return v.Validate()
	}
	return nil
}

func checkBounds(s *subject) error {
	for seed := range uint64(10) {
		if n := len(s.encoded(seed).Bytes); s.out.Serialized && (n > s.out.MaxBytes || s.out.Exact && n != s.out.MaxBytes) {
			return fmt.Errorf("it encodes to %d bytes, but declares %d (exact: %v)", n, s.out.MaxBytes, s.out.Exact)
		}
	}
	if s.kind() != codectraits.BytesToBytes {
		return nil
	}
	// The same stored bytes, under metadata that promises half as much.
	smaller := *s
	smaller.in.MaxBytes = len(s.chunk(0).Bytes) / 16 * 8
	smaller.codec = orPanic(s.factory([]byte(s.config), smaller.in))
	_, refused, err := smaller.decodeUntrusted(s.encoded(0).Bytes)
	if err == nil && !refused {
		return errors.New("it drops the bytes past its bound without an error")
	}
	return err
}

func checkSourceUnchanged(s *subject) error {
	for _, d := range s.directions() {
		// The source is the start of a longer slice, which is not the codec's either.
		src := d.source(0)
		n := len(src.Bytes)
		src.Bytes = append(src.Bytes, "the next chunk"...)
		whole, want := src, deepCopy(src)
		src.Bytes = src.Bytes[:n]
		orPanic(d.run(room(d.to, 1), src))
		if !sameChunk(whole, want) {
			return fmt.Errorf("%s changes its source", d.name)
		}
	}
	return nil
}

func checkNothingRetained(s *subject) error {
	for _, d := range s.directions() {
		src := d.source(0)
		result := orPanic(d.run(room(d.to, 1), src))
		want := deepCopy(result)
		orPanic(d.run(room(d.to, 2), d.source(1)))
		if !sameChunk(result, want) {
			return fmt.Errorf("%s changes the result of an earlier call", d.name)
		}
		mayBePartOfSource := d.name == "decoding" && s.kind() == codectraits.BytesToBytes
		if scribble(src, 3); !mayBePartOfSource && !sameChunk(result, want) {
			return fmt.Errorf("the result of %s shares memory with its source", d.name)
		}
		scribble(result, 3)
		wantJunk := deepCopy(result)
		if again := orPanic(d.run(room(d.to, 1), d.source(0))); !sameChunk(again, want) || !sameChunk(result, wantJunk) {
			return fmt.Errorf("%s uses the buffers of an earlier call", d.name)
		}
	}
	return nil
}

func checkDestinationWritten(s *subject) error {
	for _, d := range s.directions() {
		if !sameChunk(orPanic(d.run(room(d.to, 0), d.source(0))), orPanic(d.run(room(d.to, 0xff), d.source(0)))) {
			return fmt.Errorf("the result of %s depends on what the destination held", d.name)
		}
	}
	if s.kind() == codectraits.ArrayToBytes && !s.traits.DecodeOnly {
		got := orPanic(s.encode(asBytes([]byte("before")), s.chunk(0)))
		if !bytes.Equal(got.Bytes, append([]byte("before"), s.encoded(0).Bytes...)) {
			return errors.New("Serialize does not append")
		}
	}
	return nil
}

// decodeUntrusted decodes arbitrary bytes. The codec may refuse them, or give some sound
// chunk within its bound; anything else is the error.
func (s *subject) decodeUntrusted(stored []byte) (got dtype.Buffer, refused bool, _ error) {
	src := asBytes(slices.Clip(slices.Clone(stored)))
	if s.kind() == codectraits.ArrayToArray { // It always gets a whole chunk of valid elements.
		src = dtype.NewBuffer(s.out.Type, s.out.Shape)
		copy(src.Bytes, stored)
		if normalize := src.Type.Normalizer(dtype.LittleEndian); normalize != nil {
			normalize(src.Bytes)
		}
	}
	got, err := s.decode(room(s.in, 1), src)
	switch {
	case err != nil:
		return got, true, checkBlamesStoredBytes(err)
	case s.in.Serialized && len(got.Bytes) > s.in.MaxBytes:
		return got, false, fmt.Errorf("it decodes to %d bytes, past its bound of %d", len(got.Bytes), s.in.MaxBytes)
	case got.Type.Variable():
		return got, false, got.Validate()
	}
	return got, false, nil
}

// checkBlamesStoredBytes insists on a sentinel. Some codecs are run in a pipeline, which
// reports a panic as an error that has none.
func checkBlamesStoredBytes(err error) error {
	if errors.Is(err, gozarr.ErrCorrupt) || errors.Is(err, gozarr.ErrTooLarge) || errors.Is(err, gozarr.ErrUnsupported) {
		return nil
	}
	return fmt.Errorf("an error that is not ErrCorrupt, ErrTooLarge or ErrUnsupported: %w", err)
}

// positions returns the offsets in n bytes that are worth cutting or damaging: all of those
// near either end, where headers and trailers are, and some between.
func positions(n int) (offsets []int) {
	for i := range n {
		if i < 40 || i >= n-40 || i%17 == 0 {
			offsets = append(offsets, i)
		}
	}
	return offsets
}

func checkTruncation(s *subject) error {
	if s.kind() == codectraits.ArrayToArray {
		return nil
	}
	stored, whole := s.encoded(0).Bytes, len(s.chunk(0).Bytes)
	for _, n := range positions(len(stored) - s.spare) {
		got, refused, err := s.decodeUntrusted(stored[:n])
		if err != nil {
			return fmt.Errorf("%d of %d bytes: %w", n, len(stored), err)
		}
		// A bytes codec may leave it to the pipeline to notice that bytes are missing.
		if tooFew := s.in.Serialized && len(got.Bytes) < whole; !refused && !tooFew {
			return fmt.Errorf("%d of %d bytes pass for a whole chunk", n, len(stored))
		}
	}
	return nil
}

func checkDamage(s *subject) error {
	// A decoder's own state, such as a block of bz2, takes a few megabytes.
	mostMemory := uint64(4*s.in.MaxBytes + 16<<20)
	rng := rand.New(rand.NewPCG(2, 3))
	stored := s.encoded(0).Bytes
	if len(stored) == 0 { // elements of variable length, which a serializer has checked
		return nil
	}
	for i := range 100 {
		damaged := bytestest.Damage(rng, stored)
		if i < 32 && i < len(stored) { // Headers hold sizes, so each of their bytes is made large.
			damaged = slices.Clone(stored)
			damaged[i] = 0x7f
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := s.decodeUntrusted(damaged)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil && used > mostMemory {
			err = fmt.Errorf("it allocates %d bytes", used)
		}
		if err != nil {
			return fmt.Errorf("%.40x: %w", damaged, err)
		}
	}
	return nil
}

// checkConcurrentUse finds most under the race detector.
func checkConcurrentUse(s *subject) error {
	const workers = 4
	for _, d := range s.directions() {
		var sources, wanted [workers]dtype.Buffer
		for i := range workers {
			sources[i] = d.source(uint64(i))
			wanted[i] = deepCopy(orPanic(d.run(room(d.to, 1), sources[i])))
		}
		var errs [workers]error
		var group sync.WaitGroup
		for i := range workers {
			group.Go(func() {
				errs[i] = catchPanic(func() error {
					for range 10 {
						if got, err := d.run(room(d.to, 1), sources[i]); err != nil || !sameChunk(got, wanted[i]) {
							return fmt.Errorf("%s gives another result when run beside others (error: %v)", d.name, err)
						}
					}
					return nil
				})
			})
		}
		group.Wait()
		if err := cmp.Or(errs[:]...); err != nil {
			return err
		}
	}
	return nil
}

func checkReader(s *subject) error {
	stored := s.encoded(0).Bytes
	access, ok := s.codec.(codec.RandomAccess)
	opened := false
	if ok && s.in.Exact {
		var err error
		if opened, err = s.compareReader(access, stored); err != nil {
			return err
		}
	}
	if !opened {
		if s.reader && s.in.Exact {
			return errors.New("it gives no Reader")
		}
		return nil
	}
	rng := rand.New(rand.NewPCG(4, 5))
	for range 200 {
		if _, err := s.compareReader(access, bytestest.Damage(rng, stored)); err != nil {
			return fmt.Errorf("with damage: %w", err)
		}
	}
	return nil
}

// compareReader reads ranges in any order. If Decode takes the stored bytes, the reader must
// give the same. If not, it may fail, with a sentinel.
func (s *subject) compareReader(access codec.RandomAccess, stored []byte) (opened bool, _ error) {
	want, refused, _ := s.decodeUntrusted(stored)
	refused = refused || len(want.Bytes) != s.in.MaxBytes
	failure := func(err error) error {
		if refused && err != nil {
			return checkBlamesStoredBytes(err)
		}
		return err
	}
	kept := slices.Clone(stored)
	r, err := access.NewReader(stored)
	if err != nil || r == nil {
		return false, failure(err)
	}
	rng := rand.New(rand.NewPCG(6, 7))
	const margin = 32
	for range 8 {
		offset := rng.IntN(s.in.MaxBytes)
		n := rng.IntN(s.in.MaxBytes - offset + 1)
		got := bytes.Repeat([]byte{0xa5}, n+2*margin)
		if err := r.ReadRange(got[margin:][:n], offset); err != nil {
			return true, errors.Join(failure(err), r.Close())
		}
		if bytes.Count(got[:margin], []byte{0xa5})+bytes.Count(got[margin+n:], []byte{0xa5}) != 2*margin {
			return true, errors.New("ReadRange writes outside its slice")
		}
		if !refused && !bytes.Equal(got[margin:][:n], want.Bytes[offset:][:n]) {
			return true, fmt.Errorf("%d bytes from offset %d differ from what Decode gives", n, offset)
		}
	}
	if !bytes.Equal(stored, kept) {
		return true, errors.New("the Reader changes its source")
	}
	return true, r.Close()
}

func checkLossless(s *subject) error {
	if !s.traits.Lossless && s.decoded == "" {
		return nil
	}
	for seed := range uint64(20) {
		if !sameChunk(s.roundTrip(seed), s.chunk(seed)) {
			return errors.New("a chunk is read back as another")
		}
	}
	return nil
}

func checkChecksum(s *subject) error {
	if !s.traits.Checksum {
		return nil
	}
	stored, want := s.encoded(0).Bytes, s.roundTrip(0)
	for _, i := range positions(len(stored)) {
		damaged := slices.Clone(stored)
		damaged[i] ^= 1 << (i % 8)
		if got, refused, _ := s.decodeUntrusted(damaged); !refused && !sameChunk(got, want) {
			return fmt.Errorf("a flipped bit in byte %d changes the chunk, with no error", i)
		}
	}
	return nil
}

func checkDecodeOnly(s *subject) error {
	_, err := s.encode(room(s.out, 1), s.chunk(0))
	if s.traits.DecodeOnly != errors.Is(err, gozarr.ErrUnsupported) {
		return fmt.Errorf("DecodeOnly is %v, and encoding gives the error %v", s.traits.DecodeOnly, err)
	}
	return nil
}

func checkShorthand(s *subject) error {
	if s.traits.Shorthand == nil || s.in.Format != 3 {
		return nil
	}
	if _, err := s.traits.Shorthand([]string{"no such setting"}, s.in.Type); err == nil {
		return errors.New("it takes a setting that does not exist")
	}
	config := orPanic(s.traits.Shorthand(nil, s.in.Type))
	bound, err := s.factory([]byte(cmp.Or(string(config), "{}")), s.in)
	if v, ok := bound.(codec.Validator); ok {
		return v.Validate()
	}
	return err
}

// checkV2ID converts an array's metadata to v2, and reads the chunk that v3 stored under it.
func checkV2ID(s *subject) error {
	// Zarr v3 has no vlen-array type, and in v2 categorize takes a string serializer's place.
	if s.traits.V2ID == "" || s.label != "v3" || s.in.Type.Variable() && (s.in.Type.Kind() != dtype.KindString || s.kind() != codectraits.ArrayToBytes) {
		return nil
	}
	own, plain := metadata.Codec{Name: s.traits.Name, Config: []byte(s.config)}, metadata.Codec{Name: "bytes"}
	chain := map[codectraits.Kind][]metadata.Codec{
		codectraits.ArrayToArray: {own, plain}, codectraits.ArrayToBytes: {own}, codectraits.BytesToBytes: {plain, own},
	}[s.kind()]
	v3 := orPanic(metadata.NewArray(metadata.ArraySpec{
		Shape: s.in.Shape, Type: s.in.Type, Grid: metadata.Grid{Chunks: s.in.Shape}, Codecs: chain, KeyEncoding: metadata.KeyEncoding{Name: "v2"},
	}))
	v2, err := v3.ToFormat(2)
	if err != nil {
		return err
	}
	p, err := codec.NewPipeline(v2.Codecs(), codec.Spec{Shape: v2.Shape(), Type: v2.Type(), Order: v2.ByteOrder(), Format: 2})
	if err != nil {
		return err
	}
	if got, err := decodeElements(p, s.encoded(0).Bytes); err != nil || !sameChunk(got, s.roundTrip(0)) {
		return fmt.Errorf("v2 reads the chunk otherwise (error: %v)", err)
	}
	return nil
}
