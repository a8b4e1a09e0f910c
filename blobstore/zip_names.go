package blobstore

import (
	"strconv"
	"strings"
	"sync"

	"github.com/gozarr/gozarr/internal/node/namefold"
)

// stagedNames keeps a new archive's keys apart while they wait on a disk that may ignore case
// or Unicode form. The first spelling of a name is used as it is, and later ones get "~2" and so on.
// A nil *stagedNames changes no key.
type stagedNames struct {
	mu     sync.Mutex
	onDisk map[string]string // by name
	owner  map[string]string // the name, by the folded form of its name on disk
}

func newStagedNames() *stagedNames {
	return &stagedNames{onDisk: map[string]string{}, owner: map[string]string{}}
}

// toDisk returns where a key is staged.
func (n *stagedNames) toDisk(key string) string {
	if n == nil || key == "" {
		return key
	}
	return n.mapNames(key, func(name string) string {
		staged, ok := n.onDisk[name]
		if !ok {
			staged = name
			for i := 2; n.owner[namefold.Key(staged)] != ""; i++ {
				staged = name + "~" + strconv.Itoa(i)
			}
			n.onDisk[name], n.owner[namefold.Key(staged)] = staged, name
		}
		return staged
	})
}

// fromDisk returns the key of a listed file, whose name the disk may have respelled.
func (n *stagedNames) fromDisk(path string) string {
	if n == nil {
		return path
	}
	return n.mapNames(path, func(staged string) string {
		if name := n.owner[namefold.Key(staged)]; name != "" {
			return name
		}
		return staged
	})
}

func (n *stagedNames) mapNames(key string, change func(string) string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	names := strings.Split(key, "/")
	for i, name := range names {
		names[i] = change(name)
	}
	return strings.Join(names, "/")
}
