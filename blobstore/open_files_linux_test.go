package blobstore_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
	"github.com/gozarr/gozarr/internal/testing/processtest"
)

// underFileLimit reports whether the test is in a process of its own, which then has the limit.
// It returns a folder of objects, each of which holds its number.
func underFileLimit(t *testing.T, limit uint64, objects int) (dir string, ok bool) {
	var allowed syscall.Rlimit
	if must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &allowed)); allowed.Max < limit {
		t.Skipf("the hard limit on open files is %d", allowed.Max)
	}
	t.Parallel()
	if !processtest.Alone(t) {
		return "", false
	}
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: limit}))
	dir = t.TempDir()
	for i := range objects {
		writeFile(t, filepath.Join(dir, strconv.Itoa(i)), strconv.Itoa(i))
	}
	return dir, true
}

// takeSpareFiles opens as many files as the process still can.
func takeSpareFiles() (taken []*os.File) {
	for {
		f, err := os.Open(os.DevNull)
		if err != nil {
			return taken
		}
		taken = append(taken, f)
	}
}

func closeFiles(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}

func readRanges(t *testing.T, s *blobstore.Store, objects int) {
	t.Helper()
	for i := range objects {
		key := strconv.Itoa(i)
		if got, err := readAt(t, s, key, 0, len(key)); got != key || err != nil {
			t.Fatalf("%s: %q, %v", key, got, err)
		}
	}
}

func TestManyStoresLeaveMostFilesToTheProgram(t *testing.T) {
	dir, ok := underFileLimit(t, 1024, 300)
	if !ok {
		return
	}
	for range 20 {
		readRanges(t, open(t, dir), 300)
	}
	spare := takeSpareFiles()
	defer closeFiles(spare)
	if len(spare) < 700 {
		t.Errorf("%d files are left", len(spare))
	}
}

// crowd has many goroutines use a store in every way at once, and pause while they hold files.
func crowd(t *testing.T, s *blobstore.Store, nested bool) {
	ctx := t.Context()
	var callers sync.WaitGroup
	for i := range 100 {
		callers.Go(func() {
			key := strconv.Itoa(i)
			o, err := s.Snapshot(ctx, key, blobstore.Info{})
			if err == nil {
				time.Sleep(time.Millisecond)
				err = errors.Join(o.ReadAt(ctx, make([]byte, 1), 0), o.Close())
			}
			err = errors.Join(err, s.Update(ctx, key, noLimit, func(old []byte, _ bool) (blobstore.Change, error) {
				time.Sleep(time.Millisecond)
				change := blobstore.Change{Data: []byte(string(old) + "+")}
				if !nested {
					return change, nil
				}
				_, err := readAt(t, s, key, 0, 1)
				return change, errors.Join(err, get(t, s, key), s.Put(ctx, "copies/"+key, old))
			}))
			for e, listErr := range s.List(ctx, "") {
				runtime.Gosched()
				if err = errors.Join(err, listErr); listErr == nil && nested {
					err = errors.Join(err, get(t, s, e.Key))
				}
				break //nolint:staticcheck // One entry is enough.
			}
			if err != nil {
				t.Error(err)
			}
			wantObject(t, s, key, key+"+")
		})
	}
	callers.Wait()
}

func TestConcurrentAndNestedUseStaysUnderALowLimit(t *testing.T) {
	if dir, ok := underFileLimit(t, 64, 100); ok {
		crowd(t, open(t, dir, blobstore.WithoutSync()), true)
	}
}

func TestFilesAreGivenBackWhenTheProgramHasTakenTheRest(t *testing.T) {
	dir, ok := underFileLimit(t, 128, 100)
	if !ok {
		return
	}
	idle, s := open(t, dir), open(t, dir, blobstore.WithoutSync())
	readRanges(t, idle, 3)
	taken := takeSpareFiles()
	defer func() { closeFiles(taken) }()
	readRanges(t, s, 100)
	crowd(t, s, false)
	must(t, s.Close())

	taken = append(taken, takeSpareFiles()...)
	wantError(t, get(t, idle, "0"), syscall.EMFILE, "the process may have 128")
}

func TestOneGoroutineMayHoldMoreSnapshotsThanTheirShare(t *testing.T) {
	dir, ok := underFileLimit(t, 64, 30)
	if !ok {
		return
	}
	s := open(t, dir)
	var held []*blobstore.Snapshot
	for i := range 30 {
		o, err := s.Snapshot(t.Context(), strconv.Itoa(i), blobstore.Info{})
		must(t, err)
		held = append(held, o)
	}
	for _, o := range held {
		must(t, errors.Join(o.ReadAt(t.Context(), make([]byte, 1), 0), o.Close()))
	}
	spare := takeSpareFiles()
	defer closeFiles(spare)
	if len(spare) < 36 {
		t.Errorf("afterwards only %d files are left", len(spare))
	}
}

func TestManyRemoteStoresLeaveMostFilesToTheProgram(t *testing.T) {
	if _, ok := underFileLimit(t, 256, 0); !ok {
		return
	}
	// Requests are answered together, so each takes a connection.
	const atOnce = 16
	var arrived atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		for round := (arrived.Add(1) - 1) / atOnce; arrived.Load()/atOnce == round && r.Context().Err() == nil; {
			time.Sleep(time.Millisecond)
		}
	}))
	defer server.Close()
	for range 20 {
		s := open(t, server.URL)
		if s.MaxRequests() != 256/8 {
			t.Fatalf("a store runs %d requests at once", s.MaxRequests())
		}
		var callers sync.WaitGroup
		for range atOnce {
			callers.Go(func() { wantObject(t, s, "k", "") })
		}
		callers.Wait()
	}
	spare := takeSpareFiles()
	defer closeFiles(spare)
	if len(spare) < 64 { // The server's end of each connection is in this process too.
		t.Errorf("%d files are left", len(spare))
	}
}

func TestLockHoldersThatClearFoldersDoNotWaitForEachOther(t *testing.T) {
	dir, ok := underFileLimit(t, 64, 0)
	if !ok {
		return
	}
	s := open(t, dir, blobstore.WithoutSync())
	changes := map[string]func(ctx context.Context, key string) error{
		"delete": s.Delete,
		"put":    func(ctx context.Context, key string) error { return s.Put(ctx, key, nil) },
		"create": func(ctx context.Context, key string) error { return s.Create(ctx, key, nil) },
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	const places = 64 / 16
	for name, change := range changes {
		writeFile(t, filepath.Join(dir, name, "empty", "k.__lock"), "")
		// The lock file gets the last place. A wait for another would end only by the share's growing.
		for range places - 1 {
			openfiles.Brief.Adopt()
		}
		must(t, change(t.Context(), name))
		openfiles.Brief.Adopt()
		if openfiles.Brief.Use(cancelled, func() error { return nil }) == nil {
			t.Errorf("%s waited until the share grew", name)
		}
		for range places {
			openfiles.Brief.Release()
		}
	}
}

func TestFilesAreGivenBackToClearAwayANewArchive(t *testing.T) {
	dir, ok := underFileLimit(t, 128, 10)
	if !ok {
		return
	}
	s, err := blobstore.CreateZip(t.Context(), filepath.Join(t.TempDir(), "a.zip"))
	must(t, err)
	must(t, s.Put(t.Context(), "a/b/k", nil))
	readRanges(t, open(t, dir), 10)
	defer closeFiles(takeSpareFiles())
	must(t, s.Discard())
}
