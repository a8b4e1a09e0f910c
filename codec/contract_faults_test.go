package codec_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/codectraits"
)

// faulty is a bytes codec that stores its input as it is, but for the fault that it is given.
type faulty struct {
	fault string
	in    codec.Spec
	last  atomic.Pointer[[]byte]
}

func (c *faulty) Encoded() codec.Spec { return c.in }

func (c *faulty) Encode(dst, src []byte) ([]byte, error) {
	dst = append(dst, src...)
	switch c.fault {
	case "cannot encode":
		return nil, gozarr.ErrUnsupported
	case "encodes past its bound":
		dst = append(dst, 0)
	case "changes its source":
		src[0]++
	case "appends to its source":
		_ = append(src, 0)
	case "returns its source":
		return src, nil
	case "loses a bit":
		dst[0] &^= 1
	case "shares scratch memory":
		c.last.Store(&src)
		time.Sleep(5 * time.Millisecond)
		dst = append(dst[:0], *c.last.Load()...)
	}
	return dst, nil
}

func (c *faulty) Decode(dst, src []byte) ([]byte, error) {
	if len(src) > c.in.MaxBytes && c.fault != "decodes past its bound" {
		return nil, gozarr.ErrCorrupt
	}
	switch short := len(src) < c.in.MaxBytes; {
	case c.fault == "keeps its destination":
		if last := c.last.Swap(&dst); last != nil {
			dst = *last
		}
	case c.fault == "skips a byte":
		dst = slices.Grow(dst, len(src))[:len(src)]
		copy(dst[1:], src[1:])
		return dst, nil
	case c.fault == "pads" && short:
		return append(append(dst, src...), make([]byte, c.in.MaxBytes-len(src))...), nil
	case c.fault == "panics" && short:
		panic("short")
	case c.fault == "gives no sentinel" && short:
		return nil, errors.New("short")
	case c.fault == "trusts a size" && len(src) > 0 && src[0] == 0x7f:
		dst = make([]byte, 0, 32<<20)
	}
	return append(dst, src...), nil
}

func (c *faulty) NewReader(src []byte) (codec.Reader, error) {
	if c.fault == "ignores the offset" {
		return readsFromStart(src), nil
	}
	return nil, nil
}

type readsFromStart []byte

func (r readsFromStart) Close() error { return nil }

func (r readsFromStart) ReadRange(p []byte, _ int) error {
	copy(p, r)
	return nil
}

func TestContractCatchesFaultyCodecs(t *testing.T) {
	sound := codectraits.Traits{Name: "test.unregistered", Kind: codectraits.BytesToBytes, Lossless: true}
	claiming := func(change func(*codectraits.Traits)) codectraits.Traits {
		traits := sound
		change(&traits)
		return traits
	}
	decodeOnly := claiming(func(t *codectraits.Traits) { t.DecodeOnly = true })
	anySetting := func([]string, dtype.Type) (json.RawMessage, error) { return nil, nil }
	caught := map[string]bool{}
	for _, c := range []struct {
		fault   string
		traits  codectraits.Traits
		promise string // the one that must fail, or "" if none may
	}{
		{"", sound, ""},
		{"cannot encode", decodeOnly, ""},
		{"encodes past its bound", sound, "bounds"},
		{"decodes past its bound", sound, "bounds"},
		{"changes its source", sound, "source"},
		{"appends to its source", sound, "source"},
		{"returns its source", sound, "retention"},
		{"keeps its destination", sound, "retention"},
		{"skips a byte", sound, "destination"},
		{"pads", sound, "truncation"},
		{"panics", sound, "truncation"},
		{"gives no sentinel", sound, "damage"},
		{"trusts a size", sound, "damage"},
		{"shares scratch memory", sound, "concurrency"},
		{"ignores the offset", sound, "reader"},
		{"loses a bit", sound, "lossless"},
		{"cannot encode", sound, "decode only"},
		{"", decodeOnly, "decode only"},
		{"", claiming(func(t *codectraits.Traits) { t.Kind = codectraits.ArrayToArray }), "kind"},
		{"", claiming(func(t *codectraits.Traits) { t.Checksum = true }), "checksum"},
		{"", claiming(func(t *codectraits.Traits) { t.Shorthand = anySetting }), "shorthand"},
		{"", claiming(func(t *codectraits.Traits) { t.V2ID = "unknown to metadata" }), "v2 id"},
	} {
		var sample contractCase
		if c.traits.DecodeOnly {
			sample.stored = strings.Repeat("8 bytes.", 100)
			sample.decoded = sample.stored
		}
		factory := func(_ json.RawMessage, in codec.Spec) (codec.Codec, error) {
			return &faulty{fault: c.fault, in: in}, nil
		}
		var broken []string
		for _, s := range orPanic(subjectsOf(c.traits, factory, sample)) {
			for promise, check := range promises {
				if (c.promise == "" || promise == c.promise) && catchPanic(func() error { return check(s) }) != nil {
					broken = append(broken, promise)
				}
			}
		}
		if (c.promise == "") != (broken == nil) {
			t.Errorf("a codec that %q breaks the promises %q, want %q", c.fault, broken, c.promise)
		}
		caught[c.promise] = true
	}
	for promise := range promises {
		if !caught[promise] {
			t.Errorf("no faulty codec shows that the check of %q can fail", promise)
		}
	}
}
