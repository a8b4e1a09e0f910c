package kerchunk

import (
	"bytes"
	"context"
	"hash/maphash"
	"math/bits"
	"path"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

// A table is an index in memory. Each folder's path and each URL is kept once, so a reference takes
// about 50 bytes, none of them pointers. Keys are added, and then finish makes it ready to read.
//
// Position 0 of entries, folders and urls is no ordinary item, so 0 can end a list.
type table struct {
	pages   [][]entry // entries in pages, which grow without being copied
	count   uint32
	names   []byte
	slots   []uint32 // a hash table of entries, with linear probing
	seed    maphash.Seed
	folders []folder // the root first
	urls    []string
	data    [][]byte // inline objects
	bytes   int64    // an estimate of all that

	folderByPath map[string]uint32
	targetByURL  map[string]uint32
	lastFolder   uint32
	lastQuoted   struct {
		spelling, url []byte
		target        uint32
	}
}

// A location is a range of urls[target], or is data[offset] if target is 0.
type location struct {
	offset, length int64
	target         uint32
}

type entry struct {
	offset, length int64
	target         uint32
	folder         uint32
	nameEnd        uint32 // in names, where the next entry's name starts
	next           uint32 // in the same folder
}

type folder struct {
	path                    string
	firstEntry              uint32
	firstChild, nextSibling uint32
}

const (
	pageEntries = 1 << 14
	// What an item costs beside its text, with its share of the hash table or map that finds it.
	entryBytes = 40
	itemBytes  = 96
)

func newTable() *table {
	return &table{
		pages: [][]entry{{{}}}, count: 1, seed: maphash.MakeSeed(), folders: []folder{{}}, urls: []string{""},
		folderByPath: map[string]uint32{"": 0}, targetByURL: map[string]uint32{},
	}
}

func (t *table) entry(i uint32) *entry { return &t.pages[i/pageEntries][i%pageEntries] }

func (t *table) name(i uint32) []byte { return t.names[t.entry(i-1).nameEnd:t.entry(i).nameEnd] }

// inline keeps data, and returns its location.
func (t *table) inline(data []byte) location {
	t.data = append(t.data, data)
	t.bytes += itemBytes + int64(len(data))
	return location{offset: int64(len(t.data) - 1), length: int64(len(data))}
}

// target returns the position of a URL, which it adds if that is new.
func (t *table) target(url []byte) (uint32, error) {
	if target, ok := t.targetByURL[string(url)]; ok {
		return target, nil
	}
	if len(url) == 0 {
		return 0, errEmptyURL
	}
	target := uint32(len(t.urls))
	t.urls = append(t.urls, string(url))
	t.targetByURL[t.urls[target]] = target
	t.bytes += itemBytes + int64(len(url))
	return target, nil
}

var errEmptyURL = corrupt("a reference has an empty URL")

// add adds a key. Of two that are the same, the later counts.
func (t *table) add(key []byte, at location) error {
	if len(key) > maxKeyBytes {
		return tooLarge("the key %.100q... is longer than %d bytes", key, maxKeyBytes)
	}
	slash := bytes.LastIndexByte(key, '/')
	dir, name := key[:max(slash, 0)], key[slash+1:]
	if slash > 0 && len(name) == 0 {
		return nil // A set made from a zip archive has the archive's marks of folders.
	}
	valid := slash != 0 && isName(string(name))
	if valid && t.folders[t.lastFolder].path != string(dir) {
		t.lastFolder, valid = t.folder(string(dir))
	}
	if !valid {
		return corrupt("the key %.100q is not a plain relative path", key)
	}
	if t.bytes += entryBytes + int64(len(name)); t.bytes > maxTableBytes {
		return errTableTooLarge
	}
	if t.count%pageEntries == 0 {
		t.pages = append(t.pages, make([]entry, 0, pageEntries))
	}
	t.names = append(t.names, name...)
	page := &t.pages[len(t.pages)-1]
	*page = append(*page, entry{offset: at.offset, length: at.length, target: at.target, folder: t.lastFolder, nameEnd: uint32(len(t.names))})
	t.count++
	return nil
}

var errTableTooLarge = tooLarge("the references would take more than %d GiB of memory; keep a set this large in Parquet", maxTableBytes>>30)

func isName(name string) bool { return name != "" && name != "." && name != ".." }

// split is path.Split without the slash.
func split(key string) (dir, name string) {
	dir, name = path.Split(key)
	return strings.TrimSuffix(dir, "/"), name
}

// join is path.Join for clean paths.
func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// folder returns the position of a folder, which it adds with its parents if it is new.
func (t *table) folder(dir string) (at uint32, valid bool) {
	if at, ok := t.folderByPath[dir]; ok {
		return at, true
	}
	above, name := split(dir)
	if !isName(name) || dir[0] == '/' {
		return 0, false
	}
	parent, valid := t.folder(above)
	at = uint32(len(t.folders))
	t.folders = append(t.folders, folder{path: dir, nextSibling: t.folders[parent].firstChild})
	t.folders[parent].firstChild, t.folderByPath[dir] = at, at
	t.bytes += itemBytes + int64(len(dir))
	return at, valid
}

// slot returns the slot that has a key, or the empty one where it belongs.
func (t *table) slot(folder uint32, name []byte) *uint32 {
	const spread = 0x9e3779b97f4a7c15 // odd, so that one name has another slot in each folder
	for hash := maphash.Bytes(t.seed, name) + spread*uint64(folder); ; hash++ {
		slot := &t.slots[hash&uint64(len(t.slots)-1)]
		if *slot == 0 || t.entry(*slot).folder == folder && bytes.Equal(t.name(*slot), name) {
			return slot
		}
	}
}

// finish completes the hierarchy, builds the hash table, and links the entries of each folder.
func (t *table) finish() error {
	hidden, err := t.completeHierarchy()
	if err != nil {
		return err
	}
	t.targetByURL = nil
	t.slots = make([]uint32, 1<<bits.Len32(t.count+t.count/2))
	for i := t.count - 1; i > 0; i-- {
		e := t.entry(i)
		if slot := t.slot(e.folder, t.name(i)); *slot == 0 && !hidden[i] {
			*slot = i
			e.next, t.folders[e.folder].firstEntry = t.folders[e.folder].firstEntry, i
		}
	}
	return nil
}

// Find implements [blobstore.Index].
func (t *table) Find(_ context.Context, key string) (blobstore.Reference, error) {
	dir, name := split(key)
	folder, ok := t.folderByPath[dir]
	if !ok {
		return blobstore.Reference{}, gozarr.ErrNotFound
	}
	i := *t.slot(folder, []byte(name))
	switch e := t.entry(i); {
	case i == 0:
		return blobstore.Reference{}, gozarr.ErrNotFound
	case e.target == 0:
		return blobstore.Reference{Data: t.data[e.offset]}, nil
	default:
		return blobstore.Reference{URL: t.urls[e.target], Offset: e.offset, Length: e.length}, nil
	}
}

// List implements [blobstore.Index].
func (t *table) List(ctx context.Context, dir string, shallow bool, visit func(blobstore.Entry) error) error {
	at, ok := t.folderByPath[dir]
	if err := ctx.Err(); !ok || err != nil {
		return err
	}
	for i := t.folders[at].firstEntry; i != 0; i = t.entry(i).next {
		if err := visit(blobstore.Entry{Key: join(dir, string(t.name(i))), Size: t.entry(i).length}); err != nil {
			return err
		}
	}
	for child := t.folders[at].firstChild; child != 0; child = t.folders[child].nextSibling {
		var err error
		if shallow {
			err = visit(blobstore.Entry{Key: t.folders[child].path, Dir: true})
		} else {
			err = t.List(ctx, t.folders[child].path, false, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close implements [blobstore.Index].
func (t *table) Close() error { return nil }
