//go:build unix && !linux

package disk

func lockDescriptor(fd uintptr) error { return flock(fd) }
