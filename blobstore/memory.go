package blobstore

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gozarr/gozarr"
)

// NewMemory returns an empty store in this process's memory.
func NewMemory(opts ...Option) *Store { return New(NewMemoryDriver(), opts...) }

// NewMemoryDriver returns the driver of [NewMemory], to wrap or to share between stores.
// It is also a [Writer] and a [Lister], and closing it does nothing.
func NewMemoryDriver() Driver {
	return &memory{name: strings.ToLower(rand.Text()[:13]), objects: map[string]memoryObject{}, folders: folderIndex{}}
}

type memory struct {
	name string

	mu      sync.RWMutex
	objects map[string]memoryObject
	folders folderIndex
	writes  uint64
}

type memoryObject struct {
	data         []byte // never changed
	version, tag string
}

func (m *memory) Traits() Traits {
	return Traits{URL: "mem://" + m.name, SuffixReads: true, ConditionalWrites: true, ConditionalDeletes: true, UniqueVersions: true}
}

func (m *memory) find(key string) (Object, []byte, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	o, ok := m.objects[key]
	if !ok {
		return Object{}, nil, gozarr.ErrNotFound
	}
	return Object{Info: Info{Size: int64(len(o.data)), Version: o.version}, Tag: o.tag}, o.data, nil
}

func (m *memory) Stat(_ context.Context, key string) (Object, error) {
	object, _, err := m.find(key)
	return object, err
}

func (m *memory) Read(_ context.Context, key string, r Range) (Object, error) {
	object, data, err := m.find(key)
	if err != nil {
		return object, err
	}
	if object.Offset = min(r.Offset, object.Size); r.Offset < 0 {
		object.Offset = max(object.Size+r.Offset, 0)
	}
	object.Body = io.NopCloser(bytes.NewReader(data[object.Offset:]))
	return object, nil
}

func (m *memory) Write(_ context.Context, key string, data []byte, opts WriteOptions) error {
	data = bytes.Clone(data)
	m.mu.Lock()
	defer m.mu.Unlock()
	old, exists := m.objects[key]
	if opts.IfAbsent && exists || opts.IfVersion != "" && opts.IfVersion != old.version {
		return gozarr.ErrConflict
	}
	if !exists {
		m.folders.add(key)
	}
	m.writes++
	m.objects[key] = memoryObject{data: data, version: m.name + "-" + strconv.FormatUint(m.writes, 36), tag: opts.Tag}
	return nil
}

func (m *memory) Delete(_ context.Context, key, ifVersion string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ifVersion != "" && ifVersion != m.objects[key].version {
		return gozarr.ErrConflict
	}
	delete(m.objects, key)
	m.folders.remove(key)
	return nil
}

func (m *memory) List(_ context.Context, opts ListOptions) ([]Entry, string, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var page []Entry
	m.folders.walk(opts.Prefix, opts.Shallow, func(key string, dir bool) {
		if dir {
			page = append(page, Entry{Key: key, Dir: true})
		} else {
			page = append(page, Entry{Key: key, Size: int64(len(m.objects[key].data))})
		}
	})
	slices.SortFunc(page, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	return page, "", nil
}

// entry returns the entry that stands for an object in this listing.
func (opts ListOptions) entry(key string, size int64) Entry {
	if slash := strings.IndexByte(key[len(opts.Prefix):], '/'); opts.Shallow && slash >= 0 {
		return Entry{Key: key[:len(opts.Prefix)+slash], Dir: true}
	}
	return Entry{Key: key, Size: size}
}

func (m *memory) Close() error { return nil }
