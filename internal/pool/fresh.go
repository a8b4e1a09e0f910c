package pool

import (
	"strings"

	"github.com/gozarr/gozarr/internal/unsafecast"
)

// Fresh returns n newly allocated bytes of arbitrary content, aligned for any
// element. The caller must write them all before showing them to anyone.
func Fresh(n int) []byte {
	if n < 32<<10 {
		return unsafecast.Bytes(make([]uint64, (n+7)/8))[:n:n]
	}
	// make clears reused memory, on one core and before huge pages can be advised. A
	// Builder is the standard library's one allocation that is left as it is.
	var b strings.Builder
	b.Grow(n)
	b.WriteByte(0)
	fresh := unsafecast.FromPointer(unsafecast.Pointer(unsafecast.StringBytes(b.String())), n)
	AdviseHuge(fresh)
	return fresh
}
