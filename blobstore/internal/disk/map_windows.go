package disk

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Map shows the start of a file as read-only memory, until unmap is called.
func Map(f *os.File, size int) (data []byte, unmap func(), err error) {
	mapping, err := windows.CreateFileMapping(windows.Handle(f.Fd()), nil, windows.PAGE_READONLY, 0, 0, nil)
	if err != nil {
		return nil, nil, err
	}
	defer windows.CloseHandle(mapping) //nolint:errcheck // The view keeps the mapping alive.
	address, err := windows.MapViewOfFile(mapping, windows.FILE_MAP_READ, 0, 0, uintptr(size))
	if err != nil {
		return nil, nil, err
	}
	// The address is outside Go's heap, so it is safe to hold as a number.
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size), func() { _ = windows.UnmapViewOfFile(address) }, nil
}
