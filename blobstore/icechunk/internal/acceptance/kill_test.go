package acceptance

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

func TestKilledBetweenOperationsOnDisk(t *testing.T) {
	t.Parallel()
	s := onDisk(t)
	killInTurn(t, s, func(c *child, n int, message string) (reply, error) {
		return c.ask(order{Message: message, DieAtStep: n})
	}, steppedVariable+"=1").leftBothVersions(t)
}

// Here the child has the real store, with its locks and its syncs, and dies at about each operation.
func TestKilledDuringOperationsOnDisk(t *testing.T) {
	t.Parallel()
	s := onDisk(t)
	killInTurn(t, s, func(c *child, n int, message string) (reply, error) {
		return c.ask(order{Message: message, DieAtRequest: n})
	})
}

func TestKilledAtEachRequestToMinIO(t *testing.T) {
	t.Parallel()
	var left atomic.Int64
	var victim atomic.Pointer[child]
	bucket := testserver.MinIOBucket(t, func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if c := victim.Load(); c == nil || left.Add(-1) != 0 {
				server.ServeHTTP(w, r)
			} else {
				server.ServeHTTP(httptest.NewRecorder(), r)
				_ = c.Process.Kill()
			}
		})
	})
	killInTurn(t, inBucket(t, bucket), func(c *child, n int, message string) (reply, error) {
		left.Store(int64(n))
		victim.Store(c)
		defer victim.Store(nil)
		return c.commit(message)
	}).leftBothVersions(t)
}

// kills counts those that left the old version, and the new.
type kills struct{ old, changed int }

func (k kills) leftBothVersions(t *testing.T) {
	if k.old < 6 || k.changed == 0 {
		t.Errorf("%d kills left the old version, and %d the new", k.old, k.changed)
	}
}

// killInTurn has children die at point 1, 2 and so on of a commit that must rebase, until one gets through.
// All use one repository, so each also shows that the last has left nothing in the way.
func killInTurn(t *testing.T, s site, commit func(c *child, n int, message string) (reply, error), env ...string) (k kills) {
	us, h := createOurs(t, s.store(t))
	h.commit(us, "forecast", forecast)
	for n := 1; ; n++ {
		c, message := startChild(t, s.url, env...), fmt.Sprint("update ", n)
		check(t, c.begin(update(n).of(h.tip().tree).edits))
		h.commit(us, fmt.Sprint("rival ", n), beside(n))
		r, err := commit(c, n, message)
		c.kill()

		landed := us.catchUp(h, map[string]change{message: update(n)})
		us.checkTip(message, h)
		if err == nil {
			if r.Snapshot != h.tip().id {
				t.Errorf("the child was told %+v, and the log has %q", r, landed)
			}
			return k
		}
		if c.ProcessState.Exited() && runtime.GOOS != "windows" {
			t.Fatalf("child %d failed before it was killed", n)
		}
		if slices.Contains(landed, message) {
			k.changed++
		} else {
			k.old++
		}
	}
}

// die ends the process as a kill from outside does: nothing is cleaned up.
func die() {
	_ = must(os.FindProcess(os.Getpid())).Kill()
	select {}
}

// stepped is a driver over a folder that counts steps: before and after each operation, and while a swap holds its lock.
type stepped struct {
	folder *blobstore.Store
	left   atomic.Int64 // the process dies at the step that brings this to zero
}

func (d *stepped) step() {
	if d.left.Add(-1) == 0 {
		die()
	}
}

func versionOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (d *stepped) Traits() blobstore.Traits { return blobstore.Traits{ConditionalWrites: true} }
func (d *stepped) Close() error             { return nil }

func (d *stepped) Read(ctx context.Context, key string, _ blobstore.Range) (blobstore.Object, error) {
	d.step()
	data, err := d.folder.Get(ctx, key, anySize)
	info := blobstore.Info{Size: int64(len(data)), Version: versionOf(data)}
	return blobstore.Object{Info: info, Body: io.NopCloser(bytes.NewReader(data))}, err
}

func (d *stepped) Stat(ctx context.Context, key string) (blobstore.Object, error) {
	object, err := d.Read(ctx, key, blobstore.Range{})
	return blobstore.Object{Info: object.Info}, err
}

func (d *stepped) Write(ctx context.Context, key string, data []byte, opts blobstore.WriteOptions) error {
	d.step()
	defer d.step()
	if !opts.IfAbsent && opts.IfVersion == "" {
		return d.folder.Put(ctx, key, data)
	}
	return d.folder.Update(ctx, key, anySize, func(old []byte, exists bool) (blobstore.Change, error) {
		d.step()
		if exists == opts.IfAbsent || exists && versionOf(old) != opts.IfVersion {
			return blobstore.Change{}, gozarr.ErrConflict
		}
		return blobstore.Change{Data: data}, nil
	})
}

func (d *stepped) Delete(ctx context.Context, key, _ string) error {
	d.step()
	defer d.step()
	return d.folder.Delete(ctx, key)
}
