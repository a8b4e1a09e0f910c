// Package reftable reads kerchunk's JSON into a compact table of references. It knows nothing of
// stores, whose many dependencies would slow its fuzzing tenfold.
package reftable

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"path"
	"strings"
)

// A Table is an index in memory. Each folder's path and each URL is kept once, so a reference takes
// about 50 bytes, none of them pointers. Keys are added, and then finish makes it ready to read.
//
// Position 0 of entries, folders and urls is no ordinary item, so 0 can end a list.
type Table struct {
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

func newTable() *Table {
	return &Table{
		pages: [][]entry{{{}}}, count: 1, seed: maphash.MakeSeed(), folders: []folder{{}}, urls: []string{""},
		folderByPath: map[string]uint32{"": 0}, targetByURL: map[string]uint32{},
	}
}

func (t *Table) entry(i uint32) *entry { return &t.pages[i/pageEntries][i%pageEntries] }

func (t *Table) name(i uint32) []byte { return t.names[t.entry(i-1).nameEnd:t.entry(i).nameEnd] }

// inline keeps data, and returns its location.
func (t *Table) inline(data []byte) location {
	t.data = append(t.data, data)
	t.bytes += itemBytes + int64(len(data))
	return location{offset: int64(len(t.data) - 1), length: int64(len(data))}
}

// target returns the position of a URL, which it adds if that is new.
func (t *Table) target(url []byte) (uint32, error) {
	if target, ok := t.targetByURL[string(url)]; ok {
		return target, nil
	}
	if len(url) == 0 {
		return 0, ErrEmptyURL
	}
	target := uint32(len(t.urls))
	t.urls = append(t.urls, string(url))
	t.targetByURL[t.urls[target]] = target
	t.bytes += itemBytes + int64(len(url))
	return target, nil
}

// ErrEmptyURL is the error for a reference that names no file.
var ErrEmptyURL = Corrupt("a reference has an empty URL")

// add adds a key. Of two that are the same, the later counts.
func (t *Table) add(key []byte, at location) error {
	if len(key) > maxKeyBytes {
		return TooLarge("the key %.100q... is longer than %d bytes", key, maxKeyBytes)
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
		return Corrupt("the key %.100q is not a plain relative path", key)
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

var errTableTooLarge = TooLarge("the references would take more than %d GiB of memory; keep a set this large in Parquet", maxTableBytes>>30)

func isName(name string) bool { return name != "" && name != "." && name != ".." }

// Split is path.Split without the slash.
func Split(key string) (dir, name string) {
	dir, name = path.Split(key)
	return strings.TrimSuffix(dir, "/"), name
}

// Join is path.Join for clean paths.
func Join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// folder returns the position of a folder, which it adds with its parents if it is new.
func (t *Table) folder(dir string) (at uint32, valid bool) {
	if at, ok := t.folderByPath[dir]; ok {
		return at, true
	}
	above, name := Split(dir)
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
func (t *Table) slot(folder uint32, name []byte) *uint32 {
	const spread = 0x9e3779b97f4a7c15 // odd, so that one name has another slot in each folder
	for hash := maphash.Bytes(t.seed, name) + spread*uint64(folder); ; hash++ {
		slot := &t.slots[hash&uint64(len(t.slots)-1)]
		if *slot == 0 || t.entry(*slot).folder == folder && bytes.Equal(t.name(*slot), name) {
			return slot
		}
	}
}

// finish completes the hierarchy, builds the hash table, and links the entries of each folder.
func (t *Table) finish() error {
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
