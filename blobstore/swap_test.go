package blobstore_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

var errReset = &blobstore.TransientError{Err: errors.New("connection reset")}

// Every writer appends the same "x", so the bytes alone cannot tell whose write it was.
func TestWriteWithALostReply(t *testing.T) {
	updates := func(n int) func(*blobstore.Store) {
		return func(rival *blobstore.Store) {
			for range n {
				must(t, rival.Update(t.Context(), "k", noLimit, appending("x")))
			}
		}
	}
	overwrite := func(rival *blobstore.Store) { must(t, rival.Put(t.Context(), "k", []byte("x"))) }
	for name, c := range map[string]struct {
		applied   bool
		meanwhile func(rival *blobstore.Store)
		want      int
		err       error
	}{
		"applied":                     {true, updates(0), 1, nil},
		"not applied":                 {false, updates(0), 1, nil},
		"applied and built on":        {true, updates(5), 6, nil},
		"beaten by an identical one":  {false, updates(1), 2, nil},
		"beaten by several":           {false, updates(5), 6, nil},
		"applied and long since":      {true, updates(60), 61, gozarr.ErrOutcomeUnknown},
		"applied and overwritten":     {true, overwrite, 1, gozarr.ErrOutcomeUnknown},
		"not applied and overwritten": {false, overwrite, 1, gozarr.ErrOutcomeUnknown},
	} {
		for _, start := range []string{"absent", "untagged", "tagged"} {
			t.Run(name+", "+start, func(t *testing.T) {
				objects := faultstore.New(true)
				rival := objects.Open(nil)
				switch start {
				case "untagged":
					must(t, rival.Put(t.Context(), "k", nil))
				case "tagged":
					must(t, rival.Create(t.Context(), "k", nil))
				}
				s := objects.Open(func(op faultstore.Op) error {
					if op.N != 1 || op.After != c.applied {
						return nil
					}
					c.meanwhile(rival)
					return errReset
				}, quickRetries)
				if err := s.Update(t.Context(), "k", noLimit, appending("x")); !errors.Is(err, c.err) {
					t.Errorf("got %v, want %v", err, c.err)
				}
				wantObject(t, rival, "k", strings.Repeat("x", c.want))
			})
		}
	}
}

func TestCreateWithALostReply(t *testing.T) {
	for applied, want := range map[bool]error{true: nil, false: gozarr.ErrExists} {
		objects := faultstore.New(true)
		s := objects.Open(func(op faultstore.Op) error {
			if op.N != 0 || op.After != applied {
				return nil
			}
			_ = objects.Open(nil).Create(t.Context(), "k", []byte("same"))
			return errReset
		}, quickRetries)
		if err := s.Create(t.Context(), "k", []byte("same")); !errors.Is(err, want) {
			t.Errorf("applied %v: got %v, want %v", applied, err, want)
		}
	}
}

// delayed lets the first write land only as the second arrives.
type delayed struct {
	blobstore.Driver
	blobstore.Writer
	late func() error
}

func (d *delayed) Write(ctx context.Context, key string, data []byte, opts blobstore.WriteOptions) error {
	write := func() error { return d.Writer.Write(context.WithoutCancel(ctx), key, data, opts) }
	if d.late == nil {
		d.late = write
		return errReset
	}
	_ = d.late()
	return write()
}

func TestWriteThatLandsLate(t *testing.T) {
	memory := blobstore.NewMemoryDriver()
	s := blobstore.New(&delayed{Driver: memory, Writer: memory.(blobstore.Writer)}, quickRetries)
	must(t, s.Update(t.Context(), "k", noLimit, appending("x")))
	wantObject(t, s, "k", "x")
}

func TestUnanswerableWrites(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		hook    func(faultstore.Op) error
		kind    error
		unknown bool
	}{
		{func(op faultstore.Op) error { return errReset }, errReset.Err, true},
		{func(op faultstore.Op) error {
			return map[string]error{"write": errReset, "stat": fs.ErrPermission}[op.Kind]
		}, fs.ErrPermission, true},
		{func(faultstore.Op) error { return &blobstore.TransientError{Err: fs.ErrInvalid, NotApplied: true} }, fs.ErrInvalid, false},
		{func(faultstore.Op) error { return fs.ErrPermission }, fs.ErrPermission, false},
		{func(faultstore.Op) error { cancel(); return context.Canceled }, context.Canceled, true},
	} {
		err := faultstore.New(true).Open(c.hook, quickRetries).Create(ctx, "k", nil)
		if wantError(t, err, c.kind, `"k"`); errors.Is(err, gozarr.ErrOutcomeUnknown) != c.unknown {
			t.Errorf("wrong about the outcome: %v", err)
		}
	}
}

func TestUpdateGivesUpOnAStoreThatAlwaysRefuses(t *testing.T) {
	s := faultstore.New(true).Open(func(op faultstore.Op) error { return map[string]error{"write": gozarr.ErrConflict}[op.Kind] })
	wantError(t, s.Update(t.Context(), "k", noLimit, appending("x")), gozarr.ErrConflict, "keeps refusing")
}

func TestStats(t *testing.T) {
	ctx := t.Context()
	for _, s := range []*blobstore.Store{blobstore.NewMemory(), open(t, t.TempDir())} {
		must(t, s.Sub("a").Put(ctx, "k", []byte("12345")))
		must(t, s.Update(ctx, "a/k", noLimit, appending("6")))
		_, readErr := readAt(t, s, "a/k", -2, 2)
		_, statErr := s.Stat(ctx, "a/k")
		wantKeys(t, s, "a/k")
		must(t, errors.Join(readErr, statErr, s.Delete(ctx, "a/k")))
		want := blobstore.Stats{Requests: 7, Reads: 2, Lookups: 1, Writes: 2, Deletes: 1, Lists: 1, BytesRead: 7, BytesWritten: 11}
		if got := s.Stats(); got != want {
			t.Errorf("%s: got %+v, want %+v", s.URL(), got, want)
		}
	}
}
