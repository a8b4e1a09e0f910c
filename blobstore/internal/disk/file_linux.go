//go:build (amd64 || arm64) && !purego

package disk

import (
	"io"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A file is a bare descriptor. For a small chunk, os.File's allocations, finalizer and
// poller registration cost as much as the read. file_portable.go is the plain twin.
type file int

type status struct {
	size              int64
	regular, folder   bool
	device, inode     uint64
	links             uint64
	modified, changed unix.Timespec
}

func newStatus(st *unix.Stat_t) status {
	kind := st.Mode & unix.S_IFMT
	return status{
		size: st.Size, regular: kind == unix.S_IFREG, folder: kind == unix.S_IFDIR,
		device: st.Dev, inode: st.Ino, links: uint64(st.Nlink), modified: st.Mtim, changed: st.Ctim,
	}
}

func (st status) modTime() time.Time { return time.Unix(st.modified.Unix()) }

func sameFile(a, b status) bool { return a.device == b.device && a.inode == b.inode }

// unchanged also notices programs that write a file in place.
func unchanged(a, b status) bool { return a == b }

// A pathBuffer holds most paths on the stack.
type pathBuffer [384]byte

// join returns a C string. Keys and roots hold no zero byte.
func (b *pathBuffer) join(root, key, suffix string) unsafe.Pointer {
	return unsafe.Pointer(&append(append(append(append(b[:0], root...), key...), suffix...), 0)[0])
}

// workingFolder is AT_FDCWD as a system call's argument.
const workingFolder = ^uintptr(-unix.AT_FDCWD - 1)

// open does not hang on a named pipe.
func open(root, key, suffix string, flags int) (file, error) {
	var buffer pathBuffer
	path := buffer.join(root, key, suffix)
	for flags |= unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY; ; {
		fd, _, errno := syscall.Syscall6(unix.SYS_OPENAT, workingFolder, uintptr(path), uintptr(flags), 0o666, 0, 0)
		switch {
		case errno == 0:
			return file(fd), nil
		case errno == unix.EAGAIN && flags&unix.O_NONBLOCK != 0:
			flags &^= unix.O_NONBLOCK // A file server holds a lease: wait for it.
		case errno != unix.EINTR:
			return -1, errno
		}
	}
}

func (host) openForReading(root, key string) (file, error) { return open(root, key, "", unix.O_RDONLY) }

func (host) openLockFile(root, key string, exclusive bool) (file, error) {
	flags := unix.O_WRONLY | unix.O_CREAT | unix.O_NOFOLLOW
	if exclusive {
		flags |= unix.O_EXCL
	}
	return open(root, key, lockSuffix, flags)
}

func (host) statusOf(root, key, suffix string) (status, error) {
	var buffer pathBuffer
	var st unix.Stat_t
	path := buffer.join(root, key, suffix)
	for {
		_, _, errno := syscall.Syscall6(unix.SYS_NEWFSTATAT, workingFolder, uintptr(path), uintptr(unsafe.Pointer(&st)), 0, 0, 0)
		if errno == 0 {
			return newStatus(&st), nil
		}
		if errno != unix.EINTR {
			return status{}, errno
		}
	}
}

func renameLockFile(root, key string) error {
	var fromBuffer, toBuffer pathBuffer
	from, to := fromBuffer.join(root, key, lockSuffix), toBuffer.join(root, key, "")
	for {
		_, _, errno := syscall.Syscall6(unix.SYS_RENAMEAT, workingFolder, uintptr(from), workingFolder, uintptr(to), 0, 0)
		if errno == 0 {
			return nil
		}
		if errno != unix.EINTR {
			return os.NewSyscallError("rename", errno)
		}
	}
}

func (f file) status() (status, error) {
	var st unix.Stat_t
	err := uninterrupted(func() error { return unix.Fstat(int(f), &st) })
	return newStatus(&st), err
}

// briefRead is what the kernel copies from its cache before the runtime, which looks about
// every 70 µs, takes a call for blocked and hands its processor to another thread.
const briefRead = 128 << 10

// readCached reads what needs no waiting in brief calls. The rest is best asked for at
// once, and that call also reports any error.
func (f file) readCached(p []byte, off int64) (done int) {
	for len(p)-done > briefRead {
		n, _ := unix.Preadv2(int(f), [][]byte{p[done:][:briefRead]}, off+int64(done), unix.RWF_NOWAIT)
		if done += max(n, 0); n < briefRead {
			break
		}
	}
	return done
}

func (f file) readAt(p []byte, off int64) error {
	cached := f.readCached(p, off)
	for p, off = p[cached:], off+int64(cached); len(p) > 0; {
		switch n, err := syscall.Pread(int(f), p, off); {
		case err == unix.EINTR:
		case err != nil:
			return err
		case n == 0:
			return io.EOF
		default:
			p, off = p[n:], off+int64(n)
		}
	}
	return nil
}

func (f file) write(p []byte) error {
	for len(p) > 0 {
		switch n, err := syscall.Write(int(f), p); {
		case err == unix.EINTR:
		case err != nil:
			return err
		case n == 0:
			return io.ErrShortWrite
		default:
			p = p[n:]
		}
	}
	return nil
}

func (f file) sync() error {
	return os.NewSyscallError("fsync", uninterrupted(func() error { return unix.Fsync(int(f)) }))
}

func (f file) descriptor() uintptr { return uintptr(f) }

func (f file) close() error { return unix.Close(int(f)) }
