//go:build unix

package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// Map shows the start of a file as read-only memory, until unmap is called.
func Map(f *os.File, size int) (data []byte, unmap func(), err error) {
	data, err = unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	return data, func() { _ = unix.Munmap(data) }, err
}
