package pool

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/gozarr/gozarr/internal/unsafecast"
)

const hugePage = 2 << 20

// AdviseHuge asks the kernel to back b with huge pages. Page faults otherwise
// cost more than decoding does when a large, fresh buffer is filled.
func AdviseHuge(b []byte) {
	if len(b) < 2*hugePage {
		return
	}
	page := os.Getpagesize()
	b = b[-unsafecast.Address(b)&uintptr(page-1):]
	_ = unix.Madvise(b[:len(b)&^(page-1)], unix.MADV_HUGEPAGE) // Advice only.
}
