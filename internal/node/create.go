package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/keyencoding"
	"github.com/gozarr/gozarr/metadata"
)

// Create stores a new node, and any group that is missing above it. Of racing
// creators one wins, whatever their formats, and the others get [gozarr.ErrExists].
// With overwrite, what is there is first removed as by [Delete].
func Create(ctx context.Context, st *blobstore.Store, path string, n metadata.Node, overwrite bool) error {
	c, err := prepare(ctx, st, path, n)
	if err != nil {
		return err
	}
	if overwrite {
		if err := Delete(ctx, st, c.path); err != nil {
			return err
		}
	}
	if err := checkVacant(ctx, st, c.path); err != nil {
		return err
	}
	if err := c.checkFolder(ctx); err != nil {
		return err
	}
	return c.commit(ctx)
}

// Publish is Create for a node whose chunks or children were written first. It
// succeeds if the same node is already there. It makes no group above the node,
// since those are published after it.
func Publish(ctx context.Context, st *blobstore.Store, path string, n metadata.Node) error {
	c, err := prepare(ctx, st, path, n)
	if err != nil {
		return err
	}
	if err = checkVacant(ctx, st, c.path); err == nil {
		err = store(ctx, st, c.path, c.documents)
	}
	if !errors.Is(err, gozarr.ErrExists) {
		return err
	}
	if same, readErr := Holds(ctx, st, c.path, n); same || readErr != nil {
		return readErr
	}
	return err
}

// Holds reports whether the documents at a clean path are a node's, byte for byte but for a nonce.
func Holds(ctx context.Context, st *blobstore.Store, path string, n metadata.Node) (bool, error) {
	documents, err := n.Documents()
	if err != nil {
		return false, err
	}
	for _, doc := range documents {
		if stored, err := Read(ctx, st, Key(path, doc.Name)); err != nil || !sameText(stored, doc.Data) {
			return false, err
		}
	}
	return true, nil
}

// A creation has been checked as far as that can be done without its own folder.
type creation struct {
	st             *blobstore.Store
	path           string
	node           metadata.Node
	documents      []metadata.Document
	missingParents []string
}

func prepare(ctx context.Context, st *blobstore.Store, path string, n metadata.Node) (c creation, err error) {
	c = creation{st: st, node: n}
	if c.path, err = Clean(path); err != nil {
		return c, err
	}
	for name := range strings.SplitSeq(c.path, "/") {
		if IsDocument(name) || name == deleteMarker {
			return c, fmt.Errorf("%w: %q is reserved, and cannot name a node", gozarr.ErrInvalid, name)
		}
	}
	if err := CheckWritable(st); err != nil {
		return c, err
	}
	if c.documents, err = n.Documents(); err != nil {
		return c, inDocument(c.path, err)
	}
	parents := Ancestors(c.path)
	exists := make([]bool, len(parents))
	err = Each(ctx, st, len(parents), func(ctx context.Context, i int) (err error) {
		exists[i], err = c.checkParent(ctx, parents[i])
		return err
	})
	// This comes after the parents, since a store in which one was found needs no look.
	if err := CheckDestination(ctx, st); err != nil {
		return c, err
	}
	for i, parent := range parents {
		if !exists[i] {
			c.missingParents = append(c.missingParents, parent)
		}
	}
	if err == nil {
		err = Each(ctx, st, len(c.missingParents), func(ctx context.Context, i int) error {
			return CheckPlainFolder(ctx, st, c.missingParents[i])
		})
	}
	return c, cmp.Or(CheckSpelling(ctx, st, c.path), err)
}

// CheckWritable refuses a read-only store.
func CheckWritable(st *blobstore.Store) error {
	err := st.CheckWritable()
	// The URL of a repository that was opened by its own address is the very one to write to instead.
	if err == nil || InRepository(st) {
		return err
	}
	return fmt.Errorf("%s takes no writes: %w", st.URL(), err)
}

// CheckDestination is CheckWritable for a store that may have no node yet. It also refuses a place
// among the files of a repository or a reference set.
func CheckDestination(ctx context.Context, st *blobstore.Store) error {
	if st.Writable() {
		if _, err := st.Detect(ctx); err != nil {
			return err
		}
	}
	return CheckWritable(st)
}

func (c creation) checkParent(ctx context.Context, parent string) (exists bool, err error) {
	r, err := readOrRecall(ctx, c.st, Key(parent, ZarrJSON))
	if err != nil || r.known != nil {
		return true, err
	}
	n, err := loadGiven(ctx, c.st, parent, r.data, Zarray, Zgroup, Zattrs)
	switch {
	case n.Group != nil:
		r.remember(n.Group)
	case errors.Is(err, gozarr.ErrNotFound):
		return false, nil
	case n.Array != nil:
		return true, fmt.Errorf("%w: %s is an array, so it cannot hold %q", gozarr.ErrInvalid, Describe(parent), c.path)
	}
	return true, err
}

func checkVacant(ctx context.Context, st *blobstore.Store, path string) error {
	name, err := firstPresent(ctx, st, path, ownDocuments...)
	if name != "" {
		return occupied(path, name)
	}
	return err
}

func occupied(path, document string) error {
	return fmt.Errorf("%w: %s is a Zarr node (%s)", gozarr.ErrExists, Describe(path), Key(path, document))
}

// checkFolder refuses to let a new array take over chunks or nodes that lie there.
func (c creation) checkFolder(ctx context.Context) error {
	for entry, err := range c.st.ListDir(ctx, c.path) {
		if errors.Is(err, gozarr.ErrUnsupported) {
			return nil
		}
		if err != nil {
			return err
		}
		if Relative(c.path, entry.Key) == deleteMarker {
			return fmt.Errorf("%w: %s holds %s", gozarr.ErrExists, Describe(c.path), unfinishedDeletion)
		}
		if suggestsForeignFiles(Relative(c.path, entry.Key)) {
			if err := refuseForeignFiles(ctx, c.st, c.path); err != nil {
				return err
			}
		}
		if c.node.Array != nil {
			if err := c.checkEntry(ctx, entry); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c creation) checkEntry(ctx context.Context, entry blobstore.Entry) error {
	if !entry.Dir {
		return c.checkObject(entry.Key)
	}
	if Relative(c.path, entry.Key) == CopyFolder {
		return nil
	}
	for entry, err := range c.st.List(ctx, entry.Key) {
		if err == nil {
			err = c.checkObject(entry.Key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c creation) checkObject(key string) error {
	keys, err := keyencoding.New(c.node.Array.KeyEncoding())
	if err != nil {
		return err
	}
	relative := Relative(c.path, key)
	if _, ok := keys.Parse(relative, len(c.node.Array.Shape())); ok {
		return fmt.Errorf("%w: %s would be read as a chunk of the new array; remove it, or choose another path", gozarr.ErrExists, key)
	}
	if slash := strings.LastIndexByte(relative, '/'); slash >= 0 && slices.Contains(ownDocuments, relative[slash+1:]) {
		return fmt.Errorf("%w: %s holds other Zarr nodes (%s), so it cannot be an array", gozarr.ErrExists, Describe(c.path), key)
	}
	return nil
}

func (c creation) commit(ctx context.Context) error {
	for _, parent := range c.missingParents {
		err := CreateBareGroup(ctx, c.st, parent, c.node.Format())
		if errors.Is(err, gozarr.ErrExists) {
			_, err = c.checkParent(ctx, parent)
			err = cmp.Or(CheckSpelling(ctx, c.st, parent), err)
		}
		if err != nil {
			return err
		}
	}
	return store(ctx, c.st, c.path, c.documents)
}

// CreateBareGroup gives a folder at a clean path the one document that makes it a
// group, so a .zattrs that lies there is kept.
func CreateBareGroup(ctx context.Context, st *blobstore.Store, path string, format int) error {
	g, err := metadata.NewGroup(format, metadata.Attributes{})
	if err != nil {
		return err
	}
	docs, err := g.Documents()
	if err != nil {
		return err
	}
	return claim(ctx, st, path, docs[len(docs)-1])
}

// store writes a new node's documents. Those beside its own come first, so that it
// never exists without them, but only the winner of a race may replace any.
func store(ctx context.Context, st *blobstore.Store, path string, docs []metadata.Document) error {
	docs = slices.Clone(docs)
	for i, doc := range docs {
		if st.Unanswered(Key(path, doc.Name)) { // A late update of a deleted node must not find its version here.
			docs[i].Data = withNonce(st, doc.Data)
		}
	}
	var taken []metadata.Document
	for _, doc := range docs[:len(docs)-1] {
		if err := st.Create(ctx, Key(path, doc.Name), doc.Data); errors.Is(err, gozarr.ErrExists) {
			taken = append(taken, doc)
		} else if err != nil {
			return err
		}
	}
	if err := claim(ctx, st, path, docs[len(docs)-1]); err != nil {
		return err
	}
	for _, doc := range taken {
		if err := st.Put(ctx, Key(path, doc.Name), doc.Data); err != nil {
			return err
		}
	}
	return nil
}

// claim writes a node's own document. The store settles a race for one key, but
// three keys can make a node. So each creator writes its own and then looks for the
// other two, and withdraws if it sees one: two can never both stay. Those that
// withdrew try again after a random pause, so that one of them does.
func claim(ctx context.Context, st *blobstore.Store, path string, own metadata.Document) error {
	key := Key(path, own.Name)
	rivals := slices.DeleteFunc(slices.Clone(ownDocuments), func(name string) bool { return name == own.Name })
	for pause := 4 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		if err := st.Create(ctx, key, own.Data); errors.Is(err, gozarr.ErrExists) {
			return occupied(path, own.Name)
		} else if err != nil {
			return err
		}
		rival, err := firstPresent(ctx, st, path, rivals...)
		if err != nil {
			return fmt.Errorf("%w: %s was written, but a rival creator cannot be ruled out: %w", gozarr.ErrOutcomeUnknown, key, err)
		}
		if rival == "" {
			return nil
		}
		if err := st.Delete(context.WithoutCancel(ctx), key); err != nil {
			return fmt.Errorf("withdraw %s in favour of %s: %w", key, rival, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rand.N(pause)):
		}
		if err := checkVacant(ctx, st, path); err != nil {
			return err
		}
	}
}
