package disk

import (
	"errors"
	"syscall"
)

// system is the calls that a network file system answers differently from a disk.
// Tests imitate those answers.
type system interface {
	openForReading(root, key string) (file, error)
	// openLockFile creates the file if need be. If exclusive, one that exists is an error.
	openLockFile(root, key string, exclusive bool) (file, error)
	statusOf(root, key, suffix string) (status, error)
	readAt(fd file, p []byte, off int64) error
	tryLock(fd file) error
	// flush returns the write errors that closing the file would, and keeps its lock.
	flush(fd file) error
	mountOf(fd file) mount
}

// host is the real system.
type host struct{}

func (host) readAt(fd file, p []byte, off int64) error { return fd.readAt(p, off) }
func (host) tryLock(fd file) error                     { return lockDescriptor(fd.descriptor()) }
func (host) flush(fd file) error                       { return flushDescriptor(fd.descriptor()) }
func (host) mountOf(fd file) mount                     { return mountOfDescriptor(fd.descriptor()) }

// A mount is a kind of file system.
type mount uint8

const (
	// otherMount may belong to a server, so it may cache names and put off write errors.
	otherMount mount = iota
	nfsMount
	localMount
)

type knownDevice struct {
	device uint64
	mount  mount
}

// mountOf asks the system only when a file is on another device than the last one.
func (t *tree) mountOf(fd file, st status) mount {
	known := t.lastDevice.Load()
	if known == nil || known.device != st.device {
		known = &knownDevice{st.device, t.system.mountOf(fd)}
		t.lastDevice.Store(known)
	}
	return known.mount
}

// errKernelUnsupported is ENOTSUPP, which Linux means to keep to itself. Cray's DVS and Lustre return it.
const errKernelUnsupported = syscall.Errno(524)

func isUnsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, errKernelUnsupported)
}

// isStale reports a file that its server no longer has.
func isStale(err error) bool { return err != nil && errors.Is(err, syscall.ESTALE) }

// whileStale repeats a read that starts from a name, while other machines replace the file under it.
func whileStale(read func() error) error {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		if err := read(); !isStale(err) || attempt == attempts {
			return err
		}
	}
}
