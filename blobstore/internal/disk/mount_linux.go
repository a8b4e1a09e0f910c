package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func mountOfDescriptor(fd uintptr) mount {
	const zfsMagic = 0x2fc12fc1
	var fs unix.Statfs_t
	if uninterrupted(func() error { return unix.Fstatfs(int(fd), &fs) }) != nil {
		return otherMount
	}
	switch uint32(fs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, zfsMagic,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return localMount
	case unix.NFS_SUPER_MAGIC:
		return nfsMount
	}
	return otherMount
}

// flushDescriptor closes a duplicate. Linux flushes at every close, and ends a lock only at the last.
func flushDescriptor(fd uintptr) error {
	duplicate, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		if err = unix.Close(duplicate); err != unix.EINTR {
			return os.NewSyscallError("close", err)
		}
	}
	return os.NewSyscallError("fsync", uninterrupted(func() error { return unix.Fsync(int(fd)) }))
}
