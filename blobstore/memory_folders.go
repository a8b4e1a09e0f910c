package blobstore

import "strings"

// A folderIndex has what lies directly in each folder of a memory store, so that a listing
// costs no more than it returns. A folder is named by its prefix, and is there only while it
// holds something.
type folderIndex map[string]map[folderItem]struct{}

type folderItem struct {
	key string // with no trailing slash if it is a folder's
	dir bool
}

func (item folderItem) folder() string { return item.key[:strings.LastIndexByte(item.key, '/')+1] }

func (x folderIndex) add(key string) {
	for item := (folderItem{key: key}); ; {
		prefix := item.folder()
		if items, ok := x[prefix]; ok {
			items[item] = struct{}{}
			return
		}
		x[prefix] = map[folderItem]struct{}{item: {}}
		if prefix == "" {
			return
		}
		item = folderItem{key: prefix[:len(prefix)-1], dir: true}
	}
}

func (x folderIndex) remove(key string) {
	for item := (folderItem{key: key}); ; {
		prefix := item.folder()
		delete(x[prefix], item)
		if len(x[prefix]) > 0 || prefix == "" {
			return
		}
		delete(x, prefix)
		item = folderItem{key: prefix[:len(prefix)-1], dir: true}
	}
}

// walk visits the objects beneath a prefix, or if shallow the objects and folders directly in it.
func (x folderIndex) walk(prefix string, shallow bool, visit func(key string, dir bool)) {
	for item := range x[prefix] {
		if item.dir && !shallow {
			x.walk(item.key+"/", false, visit)
		} else {
			visit(item.key, item.dir)
		}
	}
}
