//go:build !purego

package strided

import (
	"math/bits"

	"golang.org/x/sys/cpu"

	"github.com/gozarr/gozarr/internal/unsafecast"
)

const (
	// lookAhead is about how many bytes of runs are asked for before they are needed.
	lookAhead = 2 << 10
	// The processor's own prefetcher follows a run of a page or more.
	longRun = 4 << 10
)

// copyAhead copies count runs and prefetches as many, hintStride apart. Those start at
// hint, and for the last ahead runs at nextHint.
//
//go:noescape
func copyAhead(dst *byte, dstStride int, src *byte, srcStride, run, count int, hint, nextHint uintptr, hintStride, ahead int)

// copyStreaming copies count runs of a cache line or more, storing whole lines past
// the cache, so that they need not be read first. A fence must follow.
//
//go:noescape
func copyStreaming(dst *byte, dstStride int, src *byte, srcStride, run, count int)

// fence orders streaming stores before whatever tells another goroutine of them.
func fence()

// rowVector is [mover.row] with prefetching or streaming, and reports whether it applied.
func (m *mover) rowVector(base, stride pair, count, next int) bool {
	run := m.run
	// A few elements in the cache do not repay the call.
	if !cpu.X86.HasAVX2 || !m.distant && count <= 8 && run <= 8 && run&(run-1) == 0 {
		return false
	}
	// The kernels check no bounds, so the first and last runs are checked here.
	result, chunk := m.result[base.result:], m.chunk[base.chunk:]
	_, _ = result[run-1], m.result[base.result+(count-1)*stride.result:][run-1]
	_, _ = chunk[run-1], m.chunk[base.chunk+(count-1)*stride.chunk:][run-1]

	start := unsafecast.Address(result)
	wholeLines := run >= 4*cacheLine || (int(start)|stride.result|run)%cacheLine == 0
	if m.distant && wholeLines && !m.gather {
		copyStreaming(&result[0], stride.result, &chunk[0], stride.chunk, run, count)
		return true
	}
	if run >= longRun {
		return false
	}
	// The shift stands for a division by the run, of which even the shortest takes a line.
	ahead := min(count, 1+lookAhead>>bits.Len(uint(run-1)|(cacheLine-1)))
	hint, nextHint := start+uintptr(ahead*stride.result), start+uintptr(next-base.result)
	if m.gather {
		copyAhead(&chunk[0], stride.chunk, &result[0], stride.result, run, count, hint, nextHint, stride.result, ahead)
	} else {
		copyAhead(&result[0], stride.result, &chunk[0], stride.chunk, run, count, hint, nextHint, stride.result, ahead)
	}
	return true
}
