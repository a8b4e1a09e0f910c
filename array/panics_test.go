package array_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

// fragile is a user's codec that panics when it is told to.
type fragile struct{ keyless }

var fragileBreaks atomic.Bool

func init() {
	codec.Register("test.fragile", func(_ json.RawMessage, in codec.Spec) (codec.Codec, error) { return fragile{keyless{in}}, nil })
}

func (c fragile) Decode(dst, src []byte) ([]byte, error) { return c.Encode(dst, src) }

func (fragile) Encode(dst, src []byte) ([]byte, error) {
	if fragileBreaks.Load() {
		panic("a bug in the codec")
	}
	return append(dst, src...), nil
}

func TestACodecsPanicIsAnError(t *testing.T) {
	checkLeaks(t)
	ctx, plain := t.Context(), strings.TrimSuffix(bareBytes, "]")+`,{"name":"test.fragile"}]`
	for _, codecs := range []string{plain, shardsOf("[2]", plain, bareBytes), shardsOf("[2]", bareBytes, plain)} {
		// A budget of one chunk would stay taken, and a cache's entries claimed, if a panic left them so.
		a := openDocument(t, faultstore.New(true).Open(nil), document("[256]", "[8]", codecs),
			array.WithBudget(array.NewBudget(array.Limits{Workers: 4, Bytes: 1})), array.WithCache(array.NewCache(1<<20)))
		must(t, array.Write(ctx, a, sequence(10, 256)))
		fragileBreaks.Store(true)
		var iterating error
		for _, iterating = range array.Chunks[int32](ctx, a) {
		}
		for _, err := range []error{readError(a), iterating, a.VerifyObject(ctx, []int{0}), array.Fill[int32](ctx, a, 1)} {
			if err == nil || !strings.Contains(err.Error(), "codec test.fragile: panic: a bug in the codec") {
				t.Errorf("%s: got error %v", codecs, err)
			}
		}
		fragileBreaks.Store(false)
		equal(t, "afterwards", readAll(t, a), sequence(10, 256))
	}
}

func TestAPanicOnAHelperReachesTheCaller(t *testing.T) {
	checkLeaks(t)
	var armed atomic.Bool
	st := faultstore.New(true).Open(func(op faultstore.Op) error {
		if armed.Load() && op.Key != "zarr.json" {
			panic("a bug in the driver")
		}
		return nil
	})
	a := create(t, st, array.Spec{Shape: []int{1 << 20}, Chunks: []int{1 << 14}}, array.WithBudget(array.NewBudget(array.Limits{})))
	armed.Store(true)
	for name, operation := range map[string]func(context.Context){
		"Read": func(context.Context) { _ = readError(a) },
		"Chunks": func(ctx context.Context) {
			for range array.Chunks[int32](ctx, a) {
			}
		},
		"a row writer": func(ctx context.Context) {
			w, _ := array.NewRowWriterAt[int32](a, 0)
			w.StoreInBackground(ctx)
			_ = w.Write(ctx, sequence(1, 1<<19))
			_ = w.Close(ctx)
		},
	} {
		func() {
			defer func() {
				if value := fmt.Sprint(recover()); !strings.Contains(value, "a bug in the driver") {
					t.Errorf("%s: recovered %s", name, value)
				}
			}()
			operation(t.Context())
		}()
	}
}
