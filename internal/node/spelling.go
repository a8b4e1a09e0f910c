package node

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/internal/node/namefold"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
)

// Zarr tells "t" from "T". The usual disks of macOS and Windows do not, so there a new node could
// land in another's folder. The checks in this file refuse that.

// These are replaced by tests that imitate such a disk.
var lstat, openFolder = os.Lstat, os.Open

// onDisk returns the folder of a clean path, or "" if the store is no local folder.
func onDisk(st *blobstore.Store, path string) string {
	if !st.LocalFolder() {
		return ""
	}
	return filepath.Join(address.LocalPath(st.URL()), path)
}

// CheckSpelling refuses a clean path that leads into a folder whose name is spelled otherwise.
func CheckSpelling(ctx context.Context, st *blobstore.Store, path string) error {
	return listings{}.checkSpelling(ctx, st, path, false)
}

// listings has the sorted names in each folder that has been listed, so that checking many
// paths lists each folder once.
type listings map[string][]string

func (l listings) checkSpelling(ctx context.Context, st *blobstore.Store, path string, mayBeLink bool) error {
	folder := onDisk(st, path)
	if folder == "" {
		return nil
	}
	return l.checkFolderNames(ctx, folder, len(Ancestors(path)), mayBeLink)
}

// CheckAddressSpelling is [CheckSpelling] for the address of a store. Opening it resolves its
// links, and on Windows its case, after which the spelling that was asked for is gone.
func CheckAddressSpelling(ctx context.Context, p address.Pipeline) error {
	root, _, local := address.Local(p.Root)
	if !local || len(p.Adapters) > 0 {
		return nil
	}
	folder, err := filepath.Abs(filepath.Join(root, p.Node))
	if err != nil {
		return err
	}
	return listings{}.checkFolderNames(ctx, folder, len(Ancestors(p.Node)), false)
}

// checkFolderNames checks the last depth names of an absolute path, and those before them
// that are members of groups. Any other name is the user's to spell as the system allows.
func (l listings) checkFolderNames(ctx context.Context, folder string, depth int, mayBeLink bool) error {
	above := filepath.Dir(folder)
	if above == folder || depth <= 0 && !holdsDocument(above) {
		return nil
	}
	if err := l.checkFolderNames(ctx, above, depth-1, false); err != nil {
		return err
	}
	other, err := l.otherSpelling(ctx, folder, mayBeLink)
	if other != "" {
		return sameOnDisk(above, filepath.Base(folder), other)
	}
	return err
}

func holdsDocument(folder string) bool {
	return slices.ContainsFunc([]string{ZarrJSON, Zgroup}, func(name string) bool {
		_, err := lstat(filepath.Join(folder, name))
		return err == nil
	})
}

func sameOnDisk(folder, name, other string) error {
	verb := "%q"
	if !strings.EqualFold(name, other) {
		verb = "%+q" // They may look the same.
	}
	return fmt.Errorf("%w: "+verb+" and "+verb+" are one name in %s, where case or Unicode form does not tell names apart",
		gozarr.ErrInvalid, name, other, folder)
}

// otherSpelling returns the name under which a folder's parent holds it, if that is not its own.
// A link to such a name beside it joins the two just as a disk does, unless mayBeLink.
func (l listings) otherSpelling(ctx context.Context, folder string, mayBeLink bool) (string, error) {
	above, name := filepath.Dir(folder), filepath.Base(folder)
	isOther := func(other string) bool { return other != name && namefold.Key(other) == namefold.Key(name) }
	info, err := lstat(folder)
	if err != nil {
		return "", nil // Nothing is there, or the write will fail too.
	}
	if info.Mode()&os.ModeSymlink != 0 && !mayBeLink {
		target, _ := os.Readlink(folder)
		if !filepath.IsAbs(target) {
			target = filepath.Join(above, target)
		}
		if isOther(filepath.Base(target)) && isSameFolder(filepath.Dir(filepath.Clean(target)), above) {
			return filepath.Base(target), nil
		}
	}
	// Only a disk that finds the folder by a second name is worth a listing.
	if !slices.ContainsFunc(namefold.Variants(name), func(variant string) bool {
		if variant == name {
			return false
		}
		second, err := lstat(filepath.Join(above, variant))
		return err == nil && os.SameFile(info, second)
	}) {
		return "", nil
	}
	names, err := l.namesIn(ctx, above)
	if _, exact := slices.BinarySearch(names, name); exact {
		return "", err
	}
	if i := slices.IndexFunc(names, isOther); i >= 0 {
		return names[i], err
	}
	return "", err
}

func isSameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func (l listings) namesIn(ctx context.Context, folder string) (names []string, err error) {
	if names, ok := l[folder]; ok {
		return names, nil
	}
	err = openfiles.Brief.Use(ctx, func() error {
		f, err := openFolder(folder)
		if err != nil {
			return err
		}
		defer f.Close()
		names, err = f.Readdirnames(0)
		return err
	})
	slices.Sort(names)
	l[folder] = names
	return names, err
}

// CheckApart refuses clean paths of which a store would put two in one folder. It looks at the
// disk only if two are alike, and then tries their names in a temporary folder.
func CheckApart(ctx context.Context, st *blobstore.Store, paths []string) error {
	if onDisk(st, "") == "" {
		return nil
	}
	type place struct{ parent, key string }
	seen, alike := map[string]bool{"": true}, map[place][]string{}
	for _, whole := range paths {
		for _, p := range append(Ancestors(whole), whole) {
			if seen[p] {
				continue
			}
			at := place{path.Dir(p), namefold.Key(path.Base(p))}
			for _, earlier := range alike[at] {
				if err := checkPair(ctx, st, earlier, p); err != nil {
					return err
				}
			}
			seen[p], alike[at] = true, append(alike[at], p)
		}
	}
	return nil
}

// checkPair refuses two paths with one parent, if they lead or would lead to one folder.
func checkPair(ctx context.Context, st *blobstore.Store, first, second string) error {
	for _, p := range []string{first, second} {
		if err := CheckSpelling(ctx, st, p); err != nil {
			return err
		}
	}
	parent := onDisk(st, path.Dir(first))
	// A new folder takes its rules from the one that it is made in.
	existing := parent
	for _, err := os.Stat(existing); err != nil && existing != filepath.Dir(existing); _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	trial, err := os.MkdirTemp(existing, "*.__lock") // Listings leave out such a name.
	if err != nil {
		return err
	}
	defer os.Remove(trial)
	made := filepath.Join(trial, path.Base(first))
	if err := os.Mkdir(made, 0o700); err != nil {
		return err
	}
	defer os.Remove(made)
	if _, err := lstat(filepath.Join(trial, path.Base(second))); err == nil {
		return sameOnDisk(parent, path.Base(first), path.Base(second))
	}
	return nil
}
