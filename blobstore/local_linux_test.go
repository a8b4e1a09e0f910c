//go:build !purego

package blobstore_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/processtest"
)

func TestLocalHotPathsDoNotAllocate(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector's pointer checks allocate")
	}
	s, ctx, buffer := open(t, t.TempDir(), blobstore.WithoutSync()), t.Context(), make([]byte, 4096)
	alloc := func(n int) []byte { return buffer[:n] }
	allocations := testing.AllocsPerRun(20, func() {
		must(t, s.Put(ctx, "c/0/1", buffer))
		_, err := s.GetInto(ctx, "c/0/1", noLimit, alloc)
		must(t, err)
	})
	if allocations > 0 {
		t.Errorf("a write and a read allocate %v times", allocations)
	}
}

func TestOpenFilesAreBounded(t *testing.T) {
	count := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		must(t, err)
		return len(entries)
	}
	s, before := open(t, t.TempDir(), blobstore.WithoutSync()), count()
	for i := range 400 {
		must(t, s.Put(t.Context(), strconv.Itoa(i), []byte("x")))
		_, err := readAt(t, s, strconv.Itoa(i), 0, 1)
		must(t, err)
	}
	during := count()
	must(t, s.Close())
	if after := count(); during > before+256 || after > before {
		t.Errorf("open files: %d before, %d during, %d after", before, during, after)
	}
}

func TestNamedPipeDoesNotHang(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o666))
	s := open(t, dir)
	wantError(t, get(t, s, "pipe"), blobstore.ErrObstructed, "regular file")
	wantKeys(t, s.Sub("pipe"))
	_, err := blobstore.Open(t.Context(), filepath.Join(dir, "pipe"))
	wantError(t, err, gozarr.ErrCorrupt, "regular file")
}

// A limit on the size of files makes a write fail half way, as a full disk does. It holds
// for the whole process, the log that go test keeps included, so the test runs in another.
func TestFullDiskLeavesTheOldObject(t *testing.T) {
	if !processtest.Alone(t) {
		return
	}
	dir := t.TempDir()
	s := open(t, dir)
	must(t, s.Put(t.Context(), "k", []byte("old")))
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1000, Max: limit.Max}))
	replaceErr, createErr := s.Put(t.Context(), "k", make([]byte, 5000)), s.Create(t.Context(), "a/b", make([]byte, 5000))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	wantError(t, replaceErr, syscall.EFBIG, `"k"`)
	wantError(t, createErr, syscall.EFBIG, `"a/b"`)
	wantObject(t, s, "k", "old")
	wantFiles(t, dir, "k")
}

func BenchmarkLocal(b *testing.B) {
	s, ctx, buffer := open(b, b.TempDir(), blobstore.WithoutSync()), b.Context(), make([]byte, 4096)
	b.Run("new", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			must(b, s.Put(ctx, strconv.Itoa(i/128)+"/"+strconv.Itoa(i%128), buffer))
		}
	})
	must(b, s.Put(ctx, "c/0/0", buffer))
	b.Run("read", func(b *testing.B) {
		alloc := func(n int) []byte { return buffer[:n] }
		for b.Loop() {
			if _, err := s.GetInto(ctx, "c/0/0", noLimit, alloc); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("range", func(b *testing.B) {
		for b.Loop() {
			o, err := s.Snapshot(ctx, "c/0/0", blobstore.Info{})
			if err != nil || o.ReadAt(ctx, buffer[:512], 512) != nil {
				b.Fatal("the read failed")
			}
			o.Close()
		}
	})
}

func TestAFailedOpenKeepsNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.txt")
	writeFile(t, path, "no archive")
	if _, err := blobstore.Open(t.Context(), path); err == nil {
		t.Fatal("it opened")
	}
	descriptors, err := filepath.Glob("/proc/self/fd/*")
	must(t, err)
	for _, fd := range descriptors {
		if target, _ := os.Readlink(fd); target == path {
			t.Errorf("%s is still open", path)
		}
	}
}

func TestLongReadsJoinCachedAndUncachedParts(t *testing.T) {
	dir, content := t.TempDir(), make([]byte, 3<<20+17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	s := open(t, dir)
	must(t, s.Put(t.Context(), "long", content))
	file, err := os.Open(filepath.Join(dir, "long"))
	must(t, err)
	defer file.Close()
	for _, cached := range []int64{int64(len(content)), 2<<20 + 4096, 0} {
		for _, span := range [][2]int{{0, len(content)}, {1001, 2<<20 + 9999}, {len(content) - 128<<10 - 1, len(content)}} {
			must(t, unix.Fadvise(int(file.Fd()), cached, 0, unix.FADV_DONTNEED))
			got, err := readAt(t, s, "long", int64(span[0]), span[1]-span[0])
			if err != nil || got != string(content[span[0]:span[1]]) {
				t.Errorf("bytes %v, with %d cached, differ: %v", span, cached, err)
			}
		}
	}
}
