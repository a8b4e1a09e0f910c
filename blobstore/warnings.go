package blobstore

import (
	"sync"

	"github.com/gozarr/gozarr"
)

// WithWarnings has report called with what a store finds doubtful but goes on from, such as a file
// of a reference set that may never have been written, or may have been lost. Calls do not overlap.
func WithWarnings(report func(gozarr.Warning)) Option {
	var mu sync.Mutex
	return func(c *config) {
		c.warn = func(w gozarr.Warning) {
			mu.Lock()
			defer mu.Unlock()
			report(w)
		}
	}
}

// Warn passes a warning to the function given to [WithWarnings], if there is one.
// It is for an [Index] that lies over s.
func (s *Store) Warn(w gozarr.Warning) {
	if s.warn != nil {
		s.warn(w)
	}
}
