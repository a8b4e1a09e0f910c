package reftable

import (
	"fmt"

	"github.com/gozarr/gozarr"
)

// MaxJSONBytes limits a JSON set, both as stored and decompressed.
const MaxJSONBytes = 4 << 30

// The other limits. docs/kerchunk.md states them all.
const (
	maxValueBytes = 64 << 20 // of one value in a JSON set
	maxTableBytes = 2 << 30  // of the memory that holds the set: about 40 million references
	maxKeyBytes   = 1024

	// A few lines of gen can ask for any amount of work, so its limits are lower.
	maxGenerated      = 3_000_000 // references
	maxGeneratedBytes = 256 << 20 // of the memory that holds them
	maxRenderSteps    = 1 << 28   // of all templates together: about 90 for each of those references
)

// Corrupt describes damage to a set.
func Corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", gozarr.ErrCorrupt, fmt.Sprintf(format, args...))
}

// TooLarge describes a set that is past a limit.
func TooLarge(format string, args ...any) error {
	return fmt.Errorf("%w: %s", gozarr.ErrTooLarge, fmt.Sprintf(format, args...))
}
