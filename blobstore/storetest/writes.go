package storetest

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

func wantMissing(t *testing.T, s *blobstore.Store, key string) {
	t.Helper()
	_, err := s.Get(t.Context(), key, noLimit)
	wantError(t, key, err, gozarr.ErrNotFound)
}

func checkPut(t *testing.T, open func() *blobstore.Store) {
	s, other := open(), open()
	for _, n := range []int{500, 20, 0, 70_000} {
		data := noise(n)
		must(t, s.Put(t.Context(), "a/b", data))
		clear(data) // The store must not have kept it.
		wantObject(t, other, "a/b", noise(n))
	}
}

func checkCreate(t *testing.T, open func() *blobstore.Store) {
	s, ctx := open(), t.Context()
	must(t, s.Create(ctx, "a/b", []byte("first")))
	wantError(t, "Create again", open().Create(ctx, "a/b", []byte("second")), gozarr.ErrExists)
	wantError(t, "Create with the same bytes", s.Create(ctx, "a/b", []byte("first")), gozarr.ErrExists)
	wantObject(t, s, "a/b", []byte("first"))
	must(t, s.Delete(ctx, "a/b"))
	must(t, s.Create(ctx, "a/b", nil))
	wantError(t, "Create over an empty object", s.Create(ctx, "a/b", []byte("x")), gozarr.ErrExists)
}

func checkDelete(t *testing.T, open func() *blobstore.Store) {
	s := open()
	putAll(t, s, map[string][]byte{"a/b": {1}, "a/bc": {2}})
	for _, key := range []string{"a/b", "a/b", "never/there"} {
		must(t, s.Delete(t.Context(), key))
		wantMissing(t, s, key)
	}
	wantObject(t, s, "a/bc", []byte{2})
}

func checkDeleteAll(t *testing.T, open func() *blobstore.Store) {
	s, ctx := open(), t.Context()
	putAll(t, s, map[string][]byte{"t/0": {1}, "t/c/1/a b+c": {2}, "t-max/0": {3}, "t.0": {4}, "u/v/0": {5}, "u/w": {6}})
	collect(t, s.List(ctx, ""))
	must(t, s.DeleteAll(ctx, "t"))
	must(t, s.DeleteAll(ctx, "absent"))
	must(t, s.DeleteAll(ctx, "t.0"))
	must(t, s.Sub("u/v").DeleteAll(ctx, ""))
	if got, want := collect(t, s.List(ctx, "")), map[string]int64{"t-max/0": 1, "t.0": 1, "u/w": 1}; !maps.Equal(got, want) {
		t.Errorf("left %v, want %v", got, want)
	}
	must(t, s.DeleteAll(ctx, ""))
	if got := collect(t, s.List(ctx, "")); len(got) > 0 {
		t.Errorf("left %v", got)
	}
}

func checkBatch(t *testing.T, open func() *blobstore.Store) {
	s := open()
	batch, commit := s.Sub("a").Batch()
	putAll(t, batch, map[string][]byte{"c/0": {1}, "d/0": {2}})
	wantObject(t, s, "a/c/0", []byte{1})
	must(t, batch.Delete(t.Context(), "d/0"))
	must(t, commit(t.Context()))
	wantMissing(t, s, "a/d/0")
}

func checkBadKeys(t *testing.T, open func() *blobstore.Store) {
	s, ctx := open(), t.Context()
	for _, key := range []string{"", "/", "/a", "a//b", "..", "../a", "a/../b", "a/..", "./a", "a/./b", "a\x00b"} {
		wantError(t, "Put "+key, s.Put(ctx, key, nil), gozarr.ErrInvalid)
		wantError(t, "Delete "+key, s.Delete(ctx, key), gozarr.ErrInvalid)
		_, err := s.Get(ctx, key, noLimit)
		wantError(t, "Get "+key, err, gozarr.ErrInvalid)
	}
	wantError(t, "Put in a view above the root", s.Sub("..").Put(ctx, "a", nil), gozarr.ErrInvalid)
	wantError(t, "DeleteAll in a view above the root", s.Sub("a").Sub("..").DeleteAll(ctx, ""), gozarr.ErrInvalid)
}

func appendByte(b byte) func([]byte, bool) (blobstore.Change, error) {
	return func(old []byte, _ bool) (blobstore.Change, error) {
		return blobstore.Change{Data: append(bytes.Clone(old), b), NeverRepeats: true}, nil
	}
}

func needUpdate(t *testing.T, s *blobstore.Store) {
	err := s.Update(t.Context(), "probe", noLimit, appendByte(0))
	if errors.Is(err, gozarr.ErrUnsupported) {
		wantMissing(t, s, "probe")
		t.Skip("the store cannot update")
	}
	must(t, err)
}

func checkUpdate(t *testing.T, open func() *blobstore.Store) {
	s, ctx := open(), t.Context()
	needUpdate(t, s)
	step := func(wantOld string, wantExists bool, change blobstore.Change, fail error) {
		t.Helper()
		err := s.Update(ctx, "a/b", noLimit, func(old []byte, exists bool) (blobstore.Change, error) {
			if string(old) != wantOld || exists != wantExists {
				t.Errorf("f got %q, %v; want %q, %v", old, exists, wantOld, wantExists)
			}
			change.NeverRepeats = true
			return change, fail
		})
		wantError(t, "Update", err, fail)
	}
	step("", false, blobstore.Change{Skip: true, Data: []byte("no")}, nil)
	step("", false, blobstore.Change{}, nil)
	step("", true, blobstore.Change{Data: []byte("one")}, nil)
	step("one", true, blobstore.Change{Data: []byte("no")}, gozarr.ErrConflict) // f's own error is not a lost race.
	step("one", true, blobstore.Change{Skip: true}, nil)
	wantError(t, "Update over the limit", s.Update(ctx, "a/b", 2, appendByte(0)), gozarr.ErrTooLarge)
	step("one", true, blobstore.Change{Delete: true, Data: []byte("fill")}, nil)
	if got, err := s.Get(ctx, "a/b", noLimit); !errors.Is(err, gozarr.ErrNotFound) && string(got) != "fill" {
		t.Errorf("after a delete: %q, %v", got, err)
	}

	wantError(t, "Put", s.Put(ctx, "a/b", []byte("two")), nil)
	err := s.Update(ctx, "a/b", noLimit, func([]byte, bool) (blobstore.Change, error) { return blobstore.Change{Delete: true}, nil })
	got, getErr := s.Get(ctx, "a/b", noLimit)
	deleted, refused := err == nil && errors.Is(getErr, gozarr.ErrNotFound), errors.Is(err, gozarr.ErrUnsupported) && string(got) == "two"
	// A deleted object cannot show who deleted it, so a lost reply leaves the outcome unknown.
	if !deleted && !refused && !errors.Is(err, gozarr.ErrOutcomeUnknown) {
		t.Errorf("a delete without data gave %v, and left %q, %v", err, got, getErr)
	}
}

const racers = 4

func checkRacingCreators(t *testing.T, open func() *blobstore.Store) {
	var stores [racers]*blobstore.Store
	for i := range stores {
		stores[i] = open()
	}
	for _, key := range []string{"0", "1/a", "2/a/b", "3"} {
		var errs [racers]error
		var group sync.WaitGroup
		for i, s := range stores {
			group.Go(func() { errs[i] = s.Create(t.Context(), key, []byte{byte(i)}) })
		}
		group.Wait()
		winner := slices.Index(errs[:], nil)
		for i, err := range errs {
			if i != winner {
				wantError(t, "a losing creator", err, gozarr.ErrExists)
			}
		}
		wantObject(t, stores[0], key, []byte{byte(winner)})
	}
}

func checkRacingUpdates(t *testing.T, open func() *blobstore.Store) {
	const goroutines, rounds = 2, 4
	needUpdate(t, open())
	var group sync.WaitGroup
	for i := range racers {
		s := open()
		for j := range goroutines {
			group.Go(func() {
				for k := range rounds {
					if err := s.Update(t.Context(), "a/log", noLimit, appendByte(byte((i*goroutines+j)*rounds+k))); err != nil {
						t.Error(err)
					}
				}
			})
		}
	}
	group.Wait()
	got, err := open().Get(t.Context(), "a/log", noLimit)
	must(t, err)
	want := make([]byte, racers*goroutines*rounds)
	for i := range want {
		want[i] = byte(i)
	}
	if slices.Sort(got); !bytes.Equal(got, want) {
		t.Errorf("updates were lost or repeated: %v", got)
	}
}

func checkReplacedSnapshot(t *testing.T, open func() *blobstore.Store) {
	s, other, ctx := open(), open(), t.Context()
	must(t, other.Put(ctx, "k", []byte("old old ")))
	o, err := s.Snapshot(ctx, "k", blobstore.Info{})
	must(t, err)
	defer o.Close()
	known, err := o.Info(ctx)
	if must(t, err); known.Version == "" {
		t.Skip("the store has no versions")
	}
	for _, change := range []func() error{
		func() error { return other.Put(ctx, "k", []byte("new new ")) },
		func() error { return other.Put(ctx, "k", []byte("n")) },
		func() error { return other.Delete(ctx, "k") },
	} {
		must(t, change())
		p := make([]byte, 4)
		if err := o.ReadAt(ctx, p, 4); !errors.Is(err, gozarr.ErrConflict) && (err != nil || string(p) != "old ") {
			t.Errorf("an open snapshot read %q, %v; want the old bytes or a conflict", p, err)
		}
		for _, r := range [][2]int{{4, 4}, {-4, 4}, {0, 0}, {6, 4}} {
			_, _, err = readRange(ctx, s, "k", known, int64(r[0]), r[1])
			wantError(t, "a read under the old version", err, gozarr.ErrConflict)
		}
	}
}

func checkWholeObjects(t *testing.T, open func() *blobstore.Store) {
	writer, reader, ctx := open(), open(), t.Context()
	version := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 20_000+i) }
	must(t, writer.Put(ctx, "k", version(0)))
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		for i := range 20 {
			if err := writer.Put(ctx, "k", version(i)); err != nil {
				t.Error(err)
			}
		}
	})
	for range 40 {
		got, err := reader.Get(ctx, "k", noLimit)
		if must(t, err); len(got) == 0 || !bytes.Equal(got, version(int(got[0]))) {
			t.Fatalf("read a torn object of %d bytes", len(got))
		}
	}
}
