package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func mountOfDescriptor(fd uintptr) mount {
	var fs unix.Statfs_t
	switch {
	case uninterrupted(func() error { return unix.Fstatfs(int(fd), &fs) }) != nil:
		return otherMount
	case fs.Flags&unix.MNT_LOCAL != 0:
		return localMount
	case unix.ByteSliceToString(fs.Fstypename[:]) == "nfs":
		return nfsMount
	}
	return otherMount
}

// flushDescriptor sends the data to the server. Only a file's last close does that here, and it ends the lock.
func flushDescriptor(fd uintptr) error {
	return os.NewSyscallError("fsync", uninterrupted(func() error { return unix.Fsync(int(fd)) }))
}
