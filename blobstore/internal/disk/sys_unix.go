//go:build unix

package disk

import "golang.org/x/sys/unix"

func uninterrupted(call func() error) error {
	for {
		if err := call(); err != unix.EINTR {
			return err
		}
	}
}

func removeFile(path string) error {
	return uninterrupted(func() error { return unix.Unlink(path) })
}

func removeFolder(path string) error {
	return uninterrupted(func() error { return unix.Rmdir(path) })
}

func flock(fd uintptr) error {
	err := uninterrupted(func() error { return unix.Flock(int(fd), unix.LOCK_EX|unix.LOCK_NB) })
	if err == unix.EWOULDBLOCK {
		return errBusy
	}
	return err
}
