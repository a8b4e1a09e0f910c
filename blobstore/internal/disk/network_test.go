//go:build unix

package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
)

// nfsClient answers as an NFS client does, over a folder that stands for the server.
type nfsClient struct {
	host
	// lockName, if set, is the file that the client's cache gives for a lock file's name.
	lockName string
	// attributes, if set, is what the cache gives for an object.
	attributes *status
	// staleReads and staleLocks are how many such calls find their file gone from the server.
	staleReads, staleLocks int
	lockError              error
	onFlush                func() error
}

func (c *nfsClient) mountOf(file) mount { return nfsMount }

func (c *nfsClient) openLockFile(root, key string, exclusive bool) (file, error) {
	if exclusive {
		c.lockName = ""
	}
	if c.lockName == "" {
		return c.host.openLockFile(root, key, exclusive)
	}
	// The file is reached by its handle, which a passing link stands for.
	handle := filepath.Join(root, "handle"+lockSuffix)
	if err := os.Link(filepath.Join(root, c.lockName), handle); err != nil {
		return c.host.openLockFile(root, key, false)
	}
	defer os.Remove(handle)
	return c.host.openLockFile(root, "handle", false)
}

func (c *nfsClient) statusOf(root, key, suffix string) (status, error) {
	switch {
	case suffix == lockSuffix && c.lockName != "":
		return c.host.statusOf(root, c.lockName, "")
	case suffix == "" && c.attributes != nil:
		return *c.attributes, nil
	}
	return c.host.statusOf(root, key, suffix)
}

func (c *nfsClient) readAt(fd file, p []byte, off int64) error {
	if c.staleReads--; c.staleReads >= 0 {
		return syscall.ESTALE
	}
	return c.host.readAt(fd, p, off)
}

func (c *nfsClient) tryLock(fd file) error {
	if c.staleLocks--; c.staleLocks >= 0 {
		return syscall.ESTALE
	}
	if c.lockError != nil {
		return c.lockError
	}
	return c.host.tryLock(fd)
}

func (c *nfsClient) flush(fd file) error {
	if err := c.host.flush(fd); err != nil || c.onFlush == nil {
		return err
	}
	return c.onFlush()
}

// mounted returns a folder in which "k" has some content, as a client sees it and as its server does.
func mounted(t *testing.T, content string, c *nfsClient) (client, server *Folder) {
	dir := t.TempDir()
	client, server = New(dir, Options{}), New(dir, Options{})
	client.system = c
	t.Cleanup(client.Close)
	check(t, put(t.Context(), server, content))
	return client, server
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(ctx context.Context, f *Folder, content string) error {
	lock, err := f.Lock(ctx, "k")
	if err != nil {
		return err
	}
	return lock.Replace([]byte(content))
}

func wantContent(t *testing.T, f *Folder, want string) {
	t.Helper()
	got, _, err := f.Read(t.Context(), "k", 100, func(n int) []byte { return make([]byte, n) })
	if err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestACachedLockNameNeverLeadsToWritingTheObject(t *testing.T) {
	for _, old := range []string{"old", ""} {
		client, server := mounted(t, old, &nfsClient{lockName: "k"})
		lock, err := client.Lock(t.Context(), "k")
		check(t, err)
		_, err = lock.Writer().Write([]byte("new"))
		check(t, err)
		wantContent(t, server, old)
		check(t, lock.Replace(nil))
		wantContent(t, server, "new")
	}
}

func TestACachedLockNameNeverBreaksAnotherWritersLock(t *testing.T) {
	for _, old := range []string{"old", ""} {
		client, server := mounted(t, old, &nfsClient{lockName: "k"})
		theirs, err := server.Lock(t.Context(), "k")
		check(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		if err := put(ctx, client, "ours"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the write did not wait: %v", err)
		}
		cancel()
		wantContent(t, server, old)
		check(t, theirs.Replace([]byte("theirs")))
		wantContent(t, server, "theirs")
	}
}

func TestAnErrorAtCloseLeavesTheOldObject(t *testing.T) {
	c := &nfsClient{}
	client, server := mounted(t, "old", c)
	c.onFlush = func() error {
		if _, err := server.tryLock(t.Context(), "k", openfiles.Brief); err != errBusy {
			t.Errorf("after the flush, another writer got %v", err)
		}
		return syscall.EDQUOT
	}
	if err := put(t.Context(), client, "new"); !errors.Is(err, syscall.EDQUOT) || errors.Is(err, gozarr.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
	wantContent(t, server, "old")
	if _, err := os.Stat(server.path("k") + lockSuffix); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the lock file stayed: %v", err)
	}
}

func TestEveryWayOfHavingNoLocksNeedsASingleWriter(t *testing.T) {
	for _, errno := range []syscall.Errno{524, syscall.ENOTSUP, syscall.ENOSYS, syscall.ENOLCK} {
		client, server := mounted(t, "old", &nfsClient{lockError: errno})
		if err := put(t.Context(), client, "new"); !errors.Is(err, gozarr.ErrUnsupported) {
			t.Errorf("error %d gave %v", errno, err)
		}
		wantContent(t, server, "old")
		client.SingleWriter = true
		check(t, put(t.Context(), client, "new"))
		wantContent(t, server, "new")
	}
}

func TestStaleFilesAreOpenedAgain(t *testing.T) {
	c := &nfsClient{staleReads: 2, staleLocks: 2}
	client, _ := mounted(t, "old", c)
	wantContent(t, client, "old")
	check(t, put(t.Context(), client, "new"))

	first, err := client.Open(t.Context(), "k")
	check(t, err)
	defer first.Close()
	c.staleReads = 1
	p := make([]byte, 3)
	if err := first.ReadAt(p, 0); !errors.Is(err, gozarr.ErrConflict) {
		t.Errorf("a stale range gave %v", err)
	}
	second, err := client.Open(t.Context(), "k")
	check(t, err)
	defer second.Close()
	if check(t, second.ReadAt(p, 0)); second.Version == first.Version || string(p) != "new" {
		t.Errorf("the stale file was kept, or %q was read", p)
	}

	c.staleReads = 1000
	if _, _, err := client.Read(t.Context(), "k", 3, func(int) []byte { return p }); !errors.Is(err, syscall.ESTALE) {
		t.Errorf("a file that stays stale gave %v", err)
	}
}

func TestCachedAttributesDoNotHideAReplacement(t *testing.T) {
	c := &nfsClient{}
	client, server := mounted(t, "old", c)
	read := func() (content, version string) {
		o, err := client.Open(t.Context(), "k")
		check(t, err)
		defer o.Close()
		p := make([]byte, o.Size)
		check(t, o.ReadAt(p, 0))
		c.attributes = &o.status
		return string(p), o.Version
	}
	_, first := read()
	if _, again := read(); again != first {
		t.Errorf("one file had the versions %q and %q", first, again)
	}
	check(t, put(t.Context(), server, "new"))
	if content, _ := read(); content != "new" {
		t.Errorf("read %q", content)
	}
}
