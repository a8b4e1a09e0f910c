package ziparchive

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// The pool does not care how large a member is, so these tests give it a small one, whose
// packed bytes come in one request. Requests then count the streams that were started.
// Package blobstore tests members of the real size.

const rangeSize = 1 << 10

type poolFixture struct {
	t       *testing.T
	pool    *streamPool
	member  *Member
	content []byte

	started atomic.Int64
	gate    chan error // if not nil, each request waits here for its result
}

func newPoolFixture(t *testing.T) *poolFixture {
	f := &poolFixture{t: t, content: make([]byte, 100*rangeSize)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(f.content)
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	member, err := w.Create("k")
	if err == nil {
		_, err = member.Write(f.content)
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	archive, err := Open(t.Context(), func(_ context.Context, p []byte, off int64) error {
		f.started.Add(1)
		copy(p, file.Bytes()[off:])
		if f.gate != nil {
			return <-f.gate
		}
		return nil
	}, int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	f.pool, f.member = &archive.streams, archive.members["k"]
	f.started.Store(0)
	return f
}

// read reads the member's nth range, and checks its bytes or the kind of its error.
func (f *poolFixture) read(ctx context.Context, n int, want error) {
	got := make([]byte, rangeSize)
	err := f.pool.readAt(ctx, f.member, got, int64(n*rangeSize))
	if !errors.Is(err, want) {
		f.t.Errorf("range %d: got the error %v, want %v", n, err, want)
	} else if err == nil && !bytes.Equal(got, f.content[n*rangeSize:][:rangeSize]) {
		f.t.Errorf("range %d has the wrong bytes", n)
	}
}

// readInBackground returns once the read has finished or is waiting.
func (f *poolFixture) readInBackground(ctx context.Context, n int, want error) {
	go f.read(ctx, n, want)
	synctest.Wait()
}

func (f *poolFixture) want(started, idle int) {
	f.t.Helper()
	p := f.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if got := int(f.started.Load()); got != started || len(p.idle) != idle || len(p.busy)+len(p.waiting) > 0 {
		f.t.Errorf("%d streams started, want %d; %d idle, want %d; %d busy and %d reads waiting", got, started, len(p.idle), idle, len(p.busy), len(p.waiting))
	}
}

func TestWaitingReadsShareAStreamInOrderOfOffset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newPoolFixture(t)
		f.gate = make(chan error)
		f.readInBackground(t.Context(), 0, nil)
		for n := 50; n > 0; n-- {
			f.readInBackground(t.Context(), n, nil)
		}
		close(f.gate)
		synctest.Wait()
		f.want(1, 1)
	})
}

func TestWaitingReadsOutliveACancelledOrFailedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newPoolFixture(t)
		f.gate = make(chan error)
		impatient, cancel := context.WithCancel(t.Context())
		f.readInBackground(t.Context(), 0, fs.ErrPermission)
		f.readInBackground(impatient, 1, context.Canceled)
		f.readInBackground(t.Context(), 2, nil)
		f.readInBackground(t.Context(), 3, nil)
		cancel()
		synctest.Wait()
		f.gate <- fs.ErrPermission
		close(f.gate)
		synctest.Wait()
		f.want(2, 1)
	})
}

func TestOnlyTheMostRecentStreamsAreKept(t *testing.T) {
	f := newPoolFixture(t)
	const reads = maxIdleStreams + 3
	for n := reads; n > 0; n-- { // Each is behind all earlier ones, and so starts a stream.
		f.read(t.Context(), 2*n, nil)
	}
	f.want(reads, maxIdleStreams)
	for n := maxIdleStreams; n > 0; n-- {
		f.read(t.Context(), 2*n+1, nil)
	}
	f.want(reads, maxIdleStreams)
	f.read(t.Context(), 99, nil) // A stream that reaches the end is of no more use.
	f.want(reads, maxIdleStreams-1)
	f.member.archive.Close()
	f.want(reads, 0)
}

func TestRandomReadsAndCancellations(t *testing.T) {
	f := newPoolFixture(t)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	var readers sync.WaitGroup
	for range 16 {
		readers.Go(func() {
			for range 50 {
				f.read(t.Context(), rand.IntN(100), nil)
				f.read(cancelled, rand.IntN(100), context.Canceled)
			}
		})
	}
	readers.Wait()
	f.member.archive.Close()
	f.want(int(f.started.Load()), 0)
}
