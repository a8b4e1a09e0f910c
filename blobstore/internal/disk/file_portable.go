//go:build !linux || !(amd64 || arm64) || purego

package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

type file struct{ os *os.File }

type status struct {
	size            int64
	regular, folder bool
	device, links   uint64
	info            fs.FileInfo
}

func newStatus(info fs.FileInfo, err error) (status, error) {
	if err != nil {
		return status{}, err
	}
	st := status{size: info.Size(), regular: info.Mode().IsRegular(), folder: info.IsDir(), info: info}
	st.device, st.links = deviceAndLinks(info)
	return st, nil
}

func (st status) modTime() time.Time { return st.info.ModTime() }

func sameFile(a, b status) bool { return os.SameFile(a.info, b.info) }

// unchanged also notices programs that write a file in place.
func unchanged(a, b status) bool {
	return sameFile(a, b) && a.size == b.size && a.info.ModTime().Equal(b.info.ModTime())
}

func (host) openForReading(root, key string) (file, error) {
	f, err := openFile(filepath.Join(root, key), os.O_RDONLY)
	return file{f}, err
}

func (host) openLockFile(root, key string, exclusive bool) (file, error) {
	flags := os.O_WRONLY | os.O_CREATE
	if exclusive {
		flags |= os.O_EXCL
	}
	f, err := openFile(filepath.Join(root, key+lockSuffix), flags)
	return file{f}, err
}

func (host) statusOf(root, key, suffix string) (status, error) {
	return newStatus(statPath(filepath.Join(root, key+suffix)))
}

func renameLockFile(root, key string) error {
	path := filepath.Join(root, key)
	return renameFile(path+lockSuffix, path)
}

func (f file) status() (status, error) { return newStatus(f.os.Stat()) }

func (f file) readAt(p []byte, off int64) error {
	_, err := f.os.ReadAt(p, off)
	return err
}

func (f file) write(p []byte) error {
	_, err := f.os.Write(p)
	return err
}

func (f file) sync() error         { return f.os.Sync() }
func (f file) descriptor() uintptr { return f.os.Fd() }
func (f file) close() error        { return f.os.Close() }
