//go:build !linux

package pool

// AdviseHuge does nothing here: only Linux takes the advice.
func AdviseHuge([]byte) {}
