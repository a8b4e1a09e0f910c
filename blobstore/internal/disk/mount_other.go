//go:build !linux && !darwin

package disk

// Here a network file system is not told from a disk.
func mountOfDescriptor(uintptr) mount { return localMount }

func flushDescriptor(uintptr) error { return nil }
