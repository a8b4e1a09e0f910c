// Package unsafecast reinterprets memory. It holds the module's slice casts, which
// assume a little-endian host.
package unsafecast

import "unsafe"

// Slice returns the memory of s as elements of another type, dropping a partial
// last element. Both types must have the same pointer layout, or no pointers.
// The capacity of the result is its length.
func Slice[To, From any](s []From) []To {
	var from From
	var to To
	size := uintptr(len(s)) * unsafe.Sizeof(from)
	if unsafe.Sizeof(to) == 0 || size < unsafe.Sizeof(to) {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), size/unsafe.Sizeof(to))
}

// Bytes returns the memory of s, whose elements must hold no pointers.
func Bytes[T any](s []T) []byte { return Slice[byte](s) }

// String returns b as a string. The caller must never change b afterwards.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// StringBytes returns the memory of s, which must only be read.
func StringBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Address returns where b starts, for alignment arithmetic.
func Address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// Pointer returns the first byte of a non-empty slice. Unlike a slice, it fits in
// an interface without an allocation.
func Pointer(b []byte) *byte { return unsafe.SliceData(b) }

// FromPointer undoes [Pointer], given the slice's capacity.
func FromPointer(p *byte, n int) []byte { return unsafe.Slice(p, n) }
