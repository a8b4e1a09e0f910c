package wording

import (
	"errors"

	"github.com/gozarr/gozarr"
)

// An IndexError is a failure to learn where an object is, and says nothing of the object itself.
type IndexError struct{ Err error }

func (e IndexError) Error() string { return e.Err.Error() }
func (e IndexError) Unwrap() error { return e.Err }

// ObjectTooLarge reports whether a read failed for the size of the object, and not for that of a
// manifest or a file of references on the way to it.
func ObjectTooLarge(err error) bool {
	_, ofIndex := errors.AsType[IndexError](err)
	return !ofIndex && errors.Is(err, gozarr.ErrTooLarge)
}
