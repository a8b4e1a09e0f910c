package disk

import (
	"crypto/rand"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/gozarr/gozarr/internal/sched/openfiles"
)

// maxKeptFiles bounds the files that one store keeps open between snapshots. All stores
// together are bounded by [openfiles.Ranged].
const maxKeptFiles = 256

// keptFiles is the files that one store keeps open, by key.
type keptFiles struct {
	id    string // keeps the versions of different stores apart
	count atomic.Int64

	mu     sync.RWMutex
	files  map[string]*File
	serial uint64
}

// keepers has every store that keeps a file. Its lock is taken before a store's.
var keepers = struct {
	sync.Mutex
	all map[*keptFiles]struct{}
}{all: map[*keptFiles]struct{}{}}

func init() { openfiles.Ranged.ReclaimWith(closeIdleFile) }

// closeIdleFile closes a file that some store keeps and nobody is reading, if there is one.
func closeIdleFile() bool {
	o := removeIdleFile()
	if o != nil {
		o.Close()
	}
	return o != nil
}

func removeIdleFile() *File {
	keepers.Lock()
	defer keepers.Unlock()
	for c := range keepers.all {
		c.mu.Lock()
		o := c.removeIdle()
		if len(c.files) == 0 {
			delete(keepers.all, c)
		}
		c.mu.Unlock()
		if o != nil {
			return o
		}
	}
	return nil
}

func newKeptFiles() *keptFiles {
	return &keptFiles{id: rand.Text()[:13] + "-", files: map[string]*File{}}
}

func (c *keptFiles) get(key string) *File {
	c.mu.RLock()
	defer c.mu.RUnlock()
	o := c.files[key]
	if o != nil {
		o.users.Add(1)
	}
	return o
}

// keep takes over o. It returns o, or the same file as another goroutine just opened it.
func (c *keptFiles) keep(o *File) *File {
	kept, dropped, first := c.swap(o)
	if dropped != nil {
		dropped.Close()
	}
	if first {
		keepers.Lock()
		defer keepers.Unlock()
		keepers.all[c] = struct{}{}
	}
	return kept
}

func (c *keptFiles) swap(o *File) (kept, dropped *File, first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	dropped, first = c.files[o.key], len(c.files) == 0
	if dropped != nil && unchanged(dropped.status, o.status) {
		dropped.users.Add(1)
		return dropped, o, false
	}
	c.serial++
	o.Version = c.id + strconv.FormatUint(c.serial, 36)
	if dropped == nil && len(c.files) >= maxKeptFiles {
		if dropped = c.removeIdle(); dropped == nil {
			return o, nil, false
		}
	}
	o.users.Add(1)
	c.files[o.key] = o
	c.count.Store(int64(len(c.files)))
	return o, dropped, first
}

// removeIdle returns a file for the caller to close, or nil. A random one, unlike the oldest,
// leaves some hits to a scan that repeats. The caller holds c.mu.
func (c *keptFiles) removeIdle() *File {
	for key, o := range c.files {
		if o.users.Load() == 1 {
			delete(c.files, key)
			c.count.Store(int64(len(c.files)))
			return o
		}
	}
	return nil
}

// forget lets go of a file that is being replaced, so that its space is freed.
func (c *keptFiles) forget(key string) {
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

func (c *keptFiles) clear() {
	keepers.Lock()
	delete(keepers.all, c)
	keepers.Unlock()

	c.mu.Lock()
	files := c.files
	c.files = map[string]*File{}
	c.count.Store(0)
	c.mu.Unlock()
	for _, o := range files {
		o.Close()
	}
}
