//go:build unix && (!linux || !(amd64 || arm64) || purego)

package disk

import (
	"io/fs"
	"os"
	"syscall"
)

// openFile does not hang on a named pipe.
func openFile(path string, asLock bool) (*os.File, error) {
	flags := os.O_RDONLY
	if asLock {
		flags = os.O_WRONLY | os.O_CREATE | syscall.O_NOFOLLOW
	}
	return os.OpenFile(path, flags|syscall.O_NONBLOCK, 0o666)
}

func statPath(path string) (fs.FileInfo, error) { return os.Stat(path) }

func renameFile(from, to string) error { return os.Rename(from, to) }
