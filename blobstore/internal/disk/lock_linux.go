package disk

import "golang.org/x/sys/unix"

// lockDescriptor takes an open-file-description lock on the whole file or, where there
// is none, a BSD lock. TensorStore makes the same choice, and the two kinds do not meet.
func lockDescriptor(fd uintptr) error {
	whole := unix.Flock_t{Type: unix.F_WRLCK}
	switch err := uninterrupted(func() error { return unix.FcntlFlock(fd, unix.F_OFD_SETLK, &whole) }); err {
	case unix.EAGAIN, unix.EACCES:
		return errBusy
	case unix.EINVAL, unix.ENOTSUP, errKernelUnsupported:
		return flock(fd)
	default:
		return err
	}
}
