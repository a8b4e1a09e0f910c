//go:build unix

package bytestest

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// NewFence returns a fence around at least n bytes, that lasts as long as the test.
func NewFence(t testing.TB, n int) *Fence {
	page := os.Getpagesize()
	end := (n/page + 2) * page
	memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	if err := errors.Join(unix.Mprotect(memory[:page], unix.PROT_NONE), unix.Mprotect(memory[end:], unix.PROT_NONE)); err != nil {
		t.Fatal(err)
	}
	return &Fence{memory: memory[page:end:end]}
}
