package reftable

import "context"

// A Reference is Data, or a range of the file at URL. A Length of -1 is the whole file.
type Reference struct {
	Data           []byte
	URL            string
	Offset, Length int64
}

// An Entry is a key with its reference's length, or else a folder.
type Entry struct {
	Key  string
	Size int64
	Dir  bool
}

// Find returns the reference that a key has.
func (t *Table) Find(key string) (ref Reference, found bool) {
	dir, name := Split(key)
	folder, ok := t.folderByPath[dir]
	if !ok {
		return ref, false
	}
	i := *t.slot(folder, []byte(name))
	switch e := t.entry(i); {
	case i == 0:
		return ref, false
	case e.target == 0:
		return Reference{Data: t.data[e.offset]}, true
	default:
		return Reference{URL: t.urls[e.target], Offset: e.offset, Length: e.length}, true
	}
}

// List visits the keys beneath dir or, if shallow, the keys and folders in it.
func (t *Table) List(ctx context.Context, dir string, shallow bool, visit func(Entry) error) error {
	at, ok := t.folderByPath[dir]
	if err := ctx.Err(); !ok || err != nil {
		return err
	}
	for i := t.folders[at].firstEntry; i != 0; i = t.entry(i).next {
		if err := visit(Entry{Key: Join(dir, string(t.name(i))), Size: t.entry(i).length}); err != nil {
			return err
		}
	}
	for child := t.folders[at].firstChild; child != 0; child = t.folders[child].nextSibling {
		var err error
		if shallow {
			err = visit(Entry{Key: t.folders[child].path, Dir: true})
		} else {
			err = t.List(ctx, t.folders[child].path, false, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
