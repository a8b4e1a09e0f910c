//go:build !purego

package strided

import (
	"golang.org/x/sys/cpu"

	"github.com/gozarr/gozarr/internal/unsafecast"
)

const (
	cacheLine = 64
	// lookAhead is how many bytes of runs are asked for before they are needed.
	lookAhead = 1 << 10
	// The processor's own prefetcher follows a run of a page or more.
	longRun = 4 << 10
)

// copyAhead copies count runs of a cache line or more, and prefetches as many from hint.
//
//go:noescape
func copyAhead(dst *byte, dstStride int, src *byte, srcStride, run, count int, hint uintptr, hintStride int)

// copyStreaming copies count runs of a cache line or more, storing whole lines past
// the cache, so that they need not be read first. A fence must follow.
//
//go:noescape
func copyStreaming(dst *byte, dstStride int, src *byte, srcStride, run, count int)

// fence orders streaming stores before whatever tells another goroutine of them.
func fence()

// copyDistant is copyRuns for a result that is not in the cache, and reports whether it applied.
func (m mover) copyDistant(dst []byte, to, dstStride int, src []byte, from, srcStride, count int) bool {
	if m.run < cacheLine || !cpu.X86.HasAVX2 {
		return false
	}
	// The kernels check no bounds, so the first and last runs are checked here.
	_, _ = dst[to:][m.run-1], dst[to+(count-1)*dstStride:][m.run-1]
	_, _ = src[from:][m.run-1], src[from+(count-1)*srcStride:][m.run-1]
	far, stride := unsafecast.Address(dst[to:]), dstStride
	wholeLines := m.run >= 4*cacheLine || (int(far)|stride|m.run)%cacheLine == 0
	if m.gather {
		far, stride = unsafecast.Address(src[from:]), srcStride
	}
	switch {
	case wholeLines && !m.gather:
		copyStreaming(&dst[to], dstStride, &src[from], srcStride, m.run, count)
	case m.run < longRun:
		copyAhead(&dst[to], dstStride, &src[from], srcStride, m.run, count, far+uintptr(stride*(1+lookAhead/m.run)), stride)
	default:
		return false
	}
	return true
}
