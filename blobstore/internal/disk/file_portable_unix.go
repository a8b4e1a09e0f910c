//go:build unix && (!linux || !(amd64 || arm64) || purego)

package disk

import (
	"io/fs"
	"os"
	"syscall"
)

// openFile does not hang on a named pipe.
func openFile(path string, flags int) (*os.File, error) {
	if flags&os.O_CREATE != 0 {
		flags |= syscall.O_NOFOLLOW
	}
	return os.OpenFile(path, flags|syscall.O_NONBLOCK, 0o666)
}

func deviceAndLinks(info fs.FileInfo) (device, links uint64) {
	st := info.Sys().(*syscall.Stat_t)
	return uint64(st.Dev), uint64(st.Nlink)
}

func statPath(path string) (fs.FileInfo, error) { return os.Stat(path) }

func renameFile(from, to string) error { return os.Rename(from, to) }
