//go:build !unix

package bytestest

import "testing"

// NewFence returns n bytes of plain memory.
func NewFence(_ testing.TB, n int) *Fence { return &Fence{memory: make([]byte, n)} }
