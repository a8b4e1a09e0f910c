package disk

import (
	"crypto/rand"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
)

// maxOpenFiles bounds the files that one store keeps open between snapshots.
const maxOpenFiles = 256

// A File is one version of an object, held open. Inode, time and size can all repeat,
// but an inode cannot be used again while it is open, so the open file is the version.
type File struct {
	Size int64
	// Version is empty on Windows, where an open file would block its replacement and
	// so none is kept.
	Version string

	fd     file
	status status
	users  atomic.Int64
}

// ReadAt fills p from an offset inside the file.
func (o *File) ReadAt(p []byte, off int64) error { return readFull(o.fd, p, off) }

// Close must be called once for each [Folder.Open].
func (o *File) Close() {
	if o.users.Add(-1) == 0 {
		_ = o.fd.close()
	}
}

// Open returns the current version of an object.
func (f *Folder) Open(key string) (*File, error) {
	if o := f.open.get(key); o != nil {
		if st, err := statusOf(f.root, key, ""); err == nil && unchanged(o.status, st) {
			return o, nil
		}
		o.Close()
	}
	fd, st, err := f.openObject(key)
	if err != nil {
		f.open.forget(key)
		return nil, err
	}
	o := &File{Size: st.size, fd: fd, status: st}
	o.users.Store(1)
	if runtime.GOOS == "windows" {
		return o, nil
	}
	return f.open.keep(key, o), nil
}

type openFiles struct {
	id    string // keeps the versions of different stores apart
	count atomic.Int64

	mu     sync.RWMutex
	files  map[string]*File
	serial uint64
}

func newOpenFiles() *openFiles {
	return &openFiles{id: rand.Text()[:13] + "-", files: map[string]*File{}}
}

func (c *openFiles) get(key string) *File {
	c.mu.RLock()
	defer c.mu.RUnlock()
	o := c.files[key]
	if o != nil {
		o.users.Add(1)
	}
	return o
}

// keep takes over o. It returns o, or the same file as another goroutine just opened it.
func (c *openFiles) keep(key string, o *File) *File {
	kept, dropped := c.swap(key, o)
	if dropped != nil {
		dropped.Close()
	}
	return kept
}

func (c *openFiles) swap(key string, o *File) (kept, dropped *File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	dropped = c.files[key]
	if dropped != nil && unchanged(dropped.status, o.status) {
		dropped.users.Add(1)
		return dropped, o
	}
	if dropped == nil && len(c.files) >= maxOpenFiles {
		// A random victim, unlike the oldest, leaves some hits to a scan that repeats.
		for victim, file := range c.files {
			delete(c.files, victim)
			dropped = file
			break
		}
	}
	c.serial++
	o.Version = c.id + strconv.FormatUint(c.serial, 36)
	o.users.Add(1)
	c.files[key] = o
	c.count.Store(int64(len(c.files)))
	return o, dropped
}

// forget lets go of a file that is being replaced, so that its space is freed.
func (c *openFiles) forget(key string) {
	if c.count.Load() == 0 {
		return
	}
	c.mu.Lock()
	o := c.files[key]
	delete(c.files, key)
	c.count.Store(int64(len(c.files)))
	c.mu.Unlock()
	if o != nil {
		o.Close()
	}
}

func (c *openFiles) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.files {
		o.Close()
	}
	clear(c.files)
	c.count.Store(0)
}
