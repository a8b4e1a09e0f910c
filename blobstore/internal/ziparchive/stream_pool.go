package ziparchive

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// maxIdleStreams is how many streams an archive keeps between reads. Each holds readAhead
// bytes and its decompressor's history: 32 KiB for deflate, under 4 MiB for bzip2, and for
// zstd the frame's window, which is usually at most 8 MiB and never above maxZstdWindow.
const maxIdleStreams = 8

// A streamPool serves ranges of the members that are too large to keep decompressed. A read
// resumes the stream that is nearest before its offset, and starts a new one only if there
// is none. So a reader that moves forward decompresses a member once, however many reads it
// makes, and up to maxIdleStreams such readers can take turns.
//
// If the nearest stream is busy, the read waits for it, since a new stream would have to
// decompress the same bytes. Waiting reads are served in order of offset, so workers that
// share out the consecutive ranges of a member also share a stream.
type streamPool struct {
	mu      sync.Mutex
	idle    []*pooledStream // least recently used first
	busy    []*pooledStream
	waiting []*streamRequest // in order of offset
}

type pooledStream struct {
	*stream
	member *Member
	// nextOffset is the stream's position once the read that it is serving, if any, is over.
	// The pool's lock guards it.
	nextOffset int64
}

// A streamRequest is a read that needs a stream.
type streamRequest struct {
	member     *Member
	start, end int64
	granted    chan *pooledStream // has room for the one answer
}

// readAt fills p from an offset in a compressed member.
func (sp *streamPool) readAt(ctx context.Context, m *Member, p []byte, off int64) error {
	s, err := sp.acquire(ctx, m, off, off+int64(len(p)))
	if err != nil {
		return err
	}
	reusable := false
	defer func() { sp.release(s, reusable) }()
	err = s.readAt(ctx, p, off)
	reusable = err == nil && s.position < m.Size
	return err
}

// acquire returns a stream that is at or before start, for the caller alone.
func (sp *streamPool) acquire(ctx context.Context, m *Member, start, end int64) (*pooledStream, error) {
	request := &streamRequest{member: m, start: start, end: end, granted: make(chan *pooledStream, 1)}
	sp.enqueue(request)
	select {
	case s := <-request.granted:
		return s, nil
	case <-ctx.Done():
		if !sp.withdraw(request) {
			sp.release(<-request.granted, true)
		}
		return nil, ctx.Err()
	}
}

func (sp *streamPool) enqueue(request *streamRequest) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.waiting = append(sp.waiting, request)
	slices.SortStableFunc(sp.waiting, func(a, b *streamRequest) int { return cmp.Compare(a.start, b.start) })
	sp.serveWaiting()
}

// withdraw takes a request out of the queue. It reports false if the request has been granted.
func (sp *streamPool) withdraw(request *streamRequest) bool {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	stillWaiting := slices.Contains(sp.waiting, request)
	sp.waiting = without(sp.waiting, request)
	return stillWaiting
}

// release ends the use of an acquired stream, and keeps it for later reads if it is reusable.
func (sp *streamPool) release(s *pooledStream, reusable bool) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.busy = without(sp.busy, s)
	if reusable {
		s.nextOffset = s.position
		sp.idle = append(sp.idle, s)
	} else {
		s.close()
	}
	sp.serveWaiting()
	sp.trimIdle(maxIdleStreams)
}

// close frees the idle streams.
func (sp *streamPool) close() {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.trimIdle(0)
}

// serveWaiting grants a stream to each request whose nearest stream is not busy.
// The caller holds the lock, as for the methods below.
func (sp *streamPool) serveWaiting() {
	var stillWaiting []*streamRequest
	for _, request := range sp.waiting {
		s := sp.nearest(request.member, request.start)
		if slices.Contains(sp.busy, s) {
			stillWaiting = append(stillWaiting, request)
			continue
		}
		if s == nil {
			s = &pooledStream{stream: newStream(request.member), member: request.member}
		}
		s.nextOffset = request.end
		sp.idle = without(sp.idle, s)
		sp.busy = append(sp.busy, s)
		request.granted <- s
	}
	sp.waiting = stillWaiting
}

// nearest returns the member's stream that has the least to skip to reach an offset, or nil
// if all have passed it. Of two that are equally near, it prefers an idle one.
func (sp *streamPool) nearest(m *Member, off int64) *pooledStream {
	var best *pooledStream
	for _, s := range slices.Concat(sp.idle, sp.busy) {
		if s.member == m && s.nextOffset <= off && (best == nil || s.nextOffset > best.nextOffset) {
			best = s
		}
	}
	return best
}

// trimIdle closes the least recently used streams until at most limit are idle.
func (sp *streamPool) trimIdle(limit int) {
	for len(sp.idle) > limit {
		sp.idle[0].close()
		sp.idle = slices.Delete(sp.idle, 0, 1)
	}
}

// without removes an item from a list, in place.
func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
