package split

import (
	"fmt"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
)

// SpecError reports a spec that cannot be used, and the place in it. It wraps
// [gozarr.ErrNotFound] for an unknown split, [gozarr.ErrBounds] for a row or a
// percentage out of range, and otherwise [gozarr.ErrInvalid].
type SpecError struct {
	Spec   string
	Offset int // in bytes; len(Spec) if the spec ends too early
	Reason string

	kind errorKind
}

type errorKind string

const (
	badSyntax         errorKind = "syntax"
	singleIndex       errorKind = "single_index_needs_shard_unit"
	sliceOnAll        errorKind = "slice_on_all"
	percentOutOfRange errorKind = "percent_out_of_range"
	unknownSplit      errorKind = "unknown_split"
	rowOutOfRange     errorKind = "row_out_of_range"
)

// Error names the place by its column, counted from 1, and by the text from there on.
func (e *SpecError) Error() string {
	offset := min(max(e.Offset, 0), len(e.Spec))
	if offset == len(e.Spec) {
		return fmt.Sprintf("split spec %q, at the end: %s", e.Spec, e.Reason)
	}
	column := utf8.RuneCountInString(e.Spec[:offset]) + 1
	return fmt.Sprintf("split spec %q, at column %d (%q): %s", e.Spec, column, e.Spec[offset:], e.Reason)
}

// Unwrap returns the error's kind.
func (e *SpecError) Unwrap() error {
	switch e.kind {
	case unknownSplit:
		return gozarr.ErrNotFound
	case percentOutOfRange, rowOutOfRange:
		return gozarr.ErrBounds
	default:
		return gozarr.ErrInvalid
	}
}

func specError(spec string, offset int, kind errorKind, format string, args ...any) error {
	return &SpecError{Spec: spec, Offset: offset, Reason: fmt.Sprintf(format, args...), kind: kind}
}
