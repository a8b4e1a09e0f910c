// Package gozarr holds the error kinds that every other package of the module
// wraps. Start with package array to read and write arrays, and with package
// blobstore to open the place where they are kept.
//
// Every exported name of the module keeps working in later releases. Structs may gain
// fields, whose zero values keep today's behaviour, so name the fields in a literal.
// Interfaces that programs implement gain no methods. The text of an error may change.
package gozarr

import "errors"

// Test for these with [errors.Is]. The message around one names the operation,
// the array and the key.
var (
	// ErrNotFound reports a key or node that definitely does not exist. A denied
	// request, a missing bucket and a timeout are never this error.
	ErrNotFound = errors.New("not found")
	// ErrExists reports a key or node that is in the way of a new one.
	ErrExists = errors.New("already exists")
	// ErrCorrupt reports stored metadata or data that is damaged or invalid.
	ErrCorrupt = errors.New("corrupt")
	// ErrUnsupported reports a codec, type, extension or store operation that is
	// not available.
	ErrUnsupported = errors.New("unsupported")
	// ErrType reports a Go type or a value that does not fit a data type.
	ErrType = errors.New("type mismatch")
	// ErrBounds reports an index outside an array, or a slice of the wrong length.
	ErrBounds = errors.New("out of bounds")
	// ErrInvalid reports any other bad argument: a layout, a key, a URL, a spec.
	ErrInvalid = errors.New("invalid argument")
	// ErrTooLarge reports something past a documented limit.
	ErrTooLarge = errors.New("over the limit")
	// ErrConflict reports an object that another writer changed first.
	ErrConflict = errors.New("conflict")
	// ErrOutcomeUnknown reports a write that may or may not have been applied.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrReadOnly reports a write to a store that takes none.
	ErrReadOnly = errors.New("read-only")
)
