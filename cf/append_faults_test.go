package cf_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/internal/testing/peertest"
	"github.com/gozarr/gozarr/internal/testing/testserver"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

// A layout is where a destination lies, and whether the root has consolidated metadata.
type layout struct {
	format       int
	path         string
	consolidated bool
}

func layouts() (all []layout) {
	for i := range 8 {
		all = append(all, layout{2 + i%2, []string{"", "sub"}[i/2%2], i < 4})
	}
	return all
}

// objects returns those of a dataset with days 0 to 2, whose last chunk, or shard in v3, has room for more.
func (l layout) objects(t *testing.T) map[string]string {
	ctx, st, spec := t.Context(), blobstore.NewMemory(), days(0, 0, 1, 2)
	if spec.Format = l.format; l.format == 3 {
		spec.Variables[2].Shards = []int{4, 2}
	}
	if l.path != "" {
		noError(0, noError(group.Create(ctx, st, "", group.Spec{Format: l.format})).Consolidate(ctx))
	}
	noError(cf.Create(ctx, st, l.path, spec))
	if !l.consolidated {
		noError(0, st.Delete(ctx, node.Zmetadata))
		noError(node.UpdateGroup(ctx, st, "", l.format, func(g *metadata.Group) (*metadata.Group, error) { return g.WithConsolidated(nil), nil }))
	}
	return objectsIn(t, st)
}

func putObjects(t *testing.T, st *blobstore.Store, objects map[string]string) {
	for key, data := range objects {
		noError(0, st.Put(t.Context(), key, []byte(data)))
	}
}

// A recovery checks what a failed append of days 3 and 4 has left.
type recovery struct {
	layout
	src      *cf.Dataset
	old, new string
}

func newRecovery(l layout) recovery {
	return recovery{l, inMemory(days(0, 3, 4)), contentOf(inMemory(days(0, 0, 1, 2))), contentOf(inMemory(days(0, 0, 1, 2, 3, 4)))}
}

func (r recovery) append(ctx context.Context, st *blobstore.Store, opts ...cf.AppendOption) error {
	_, err := cf.Append(ctx, st, r.path, "time", r.src, opts...)
	return err
}

// wantWhole opens the dataset by its own address, and from the root.
func (r recovery) wantWhole(t *testing.T, st *blobstore.Store, when string, oldToo bool) {
	t.Helper()
	ctx := t.Context()
	views := []*cf.Dataset{noError(cf.Open(ctx, st, r.path))}
	if r.path != "" {
		views = append(views, noError(cf.FromGroup(ctx, noError(noError(group.Open(ctx, st, "")).Group(ctx, r.path)))))
	}
	for _, ds := range views {
		if got := contentOf(ds); got != r.new && (got != r.old || !oldToo) {
			t.Fatalf("%+v, %s: the dataset is\n%s", r.layout, when, got)
		}
	}
}

func (r recovery) wantRecovery(t *testing.T, st *blobstore.Store, when string) {
	t.Helper()
	r.wantWhole(t, st, when, true)
	if err := r.append(t.Context(), st); err != nil {
		t.Fatalf("%+v, %s: running it again: %v", r.layout, when, err)
	}
	r.wantWhole(t, st, when+", run again", false)
	if own := noError(group.Open(t.Context(), st, r.path)); r.path != "" && own.Metadata().Consolidated() != nil {
		t.Fatalf("%+v, %s: the temporary consolidated metadata is still there", r.layout, when)
	}
}

// wantReported checks that an unfinished append is told as such and not as damage, and stops a migration.
func (r recovery) wantReported(t *testing.T, st *blobstore.Store, when string) {
	t.Helper()
	unfinished := strings.Contains(objectsIn(t, st)[node.Key(r.path, "__gozarr_append")], `"state"`)
	report := noError(inspect.Verify(t.Context(), st, inspect.WithStrict()))
	isOther := func(f inspect.Finding) bool { return f.Kind != inspect.UnfinishedAppend || f.Key != r.path }
	if report.OK == unfinished || len(report.Findings) > 1 || slices.ContainsFunc(report.Findings, isOther) {
		t.Errorf("%+v, %s: the findings are %v", r.layout, when, report.Findings)
	}
	if _, err := group.Migrate(t.Context(), st, "", group.WithDryRun()); r.format == 2 && errors.Is(err, gozarr.ErrConflict) != unfinished {
		t.Errorf("%+v, %s: migrating gives %v", r.layout, when, err)
	}
}

var errKilled = errors.New("killed")

// killAtEachOperation calls check with the store that each kill has left, if that differs from the last.
func (r recovery) killAtEachOperation(t *testing.T, remote bool, check func(st *blobstore.Store, when string)) {
	objects := r.objects(t)
	var last map[string]string
	for survives := int64(0); ; survives++ {
		faults := faultstore.New(remote)
		putObjects(t, faults.Open(nil), objects)
		var hooks atomic.Int64 // Each operation has one before it, and one after.
		err := r.append(t.Context(), faults.Open(func(faultstore.Op) error {
			if hooks.Add(1) > survives {
				return errKilled
			}
			return nil
		}))
		if err == nil {
			r.wantWhole(t, faults.Open(nil), "after success", false)
			return
		}
		if !errors.Is(err, errKilled) {
			t.Fatalf("%+v: %v", r.layout, err)
		}
		// The record's ID is random, and is all that follows its state.
		now := objectsIn(t, faults.Open(nil))
		record := node.Key(r.path, "__gozarr_append")
		now[record], _, _ = strings.Cut(now[record], `"id"`)
		if !maps.EqualFunc(now, last, func(a, b string) bool { return len(a) == len(b) && (a == b || a[0] != '{') }) {
			check(faults.Open(nil), fmt.Sprint("killed at ", survives))
		}
		last = now
	}
}

func TestAKillAtEachOperationLeavesOneDataset(t *testing.T) {
	for i, l := range layouts() {
		r, states := newRecovery(l), 0
		r.killAtEachOperation(t, i%3 == 0, func(st *blobstore.Store, when string) {
			states++
			copied := blobstore.NewMemory()
			noError(0, rechunk.Copy(t.Context(), st, copied, rechunk.Spec{}))
			r.wantWhole(t, copied, when+", copied", true)
			consolidated := blobstore.NewMemory()
			putObjects(t, consolidated, objectsIn(t, st))
			noError(0, noError(group.Open(t.Context(), consolidated, "")).Consolidate(t.Context()))
			r.wantRecovery(t, consolidated, when+", consolidated")
			r.wantReported(t, st, when)
			r.wantRecovery(t, st, when)
		})
		if states < 8 {
			t.Errorf("%+v: only %d states", l, states)
		}
	}
}

func TestXarrayOpensOneDatasetAfterAKill(t *testing.T) {
	peertest.Zarr(t, os.DevNull)
	dir := t.TempDir()
	for i, l := range layouts() {
		newRecovery(l).killAtEachOperation(t, false, func(st *blobstore.Store, when string) {
			// Until an array's document has changed, every reader sees the old dataset.
			if objects := objectsIn(t, st); strings.Contains(objects[node.Key(l.path, "__gozarr_append")], "committed") {
				putObjects(t, folderStore(t, filepath.Join(dir, fmt.Sprint(i, " ", when))), objects)
			}
		})
	}
	if lengths := string(peertest.Zarr(t, "testdata/appends.py", "lengths", dir)); lengths != "3 5\n" {
		t.Errorf("xarray saw %s", lengths)
	}
}

// On disk a write fails when a folder has the name of its lock. Each is obstructed from each stage on.
func TestAFaultAtEachWriteOnDiskLeavesOneDataset(t *testing.T) {
	for _, l := range layouts() {
		r, objects, failures := newRecovery(l), l.objects(t), 0
		finished := faultstore.New(true).Open(nil)
		putObjects(t, finished, objects)
		noError(0, r.append(t.Context(), finished))
		written := objectsIn(t, finished)
		maps.DeleteFunc(written, func(key, data string) bool { return objects[key] == data })
		written[node.Key(l.path, map[int]string{2: node.Zmetadata, 3: node.ZarrJSON}[l.format])] = ""
		for key := range written {
			for _, afterChunks := range []bool{false, true} {
				dir := t.TempDir()
				st, obstacle := folderStore(t, dir), filepath.Join(dir, key+".__lock")
				putObjects(t, st, objects)
				err := r.append(t.Context(), st, cf.WithProgress(func(p cf.AppendProgress) {
					if !afterChunks || p.Writing && p.Done == p.Total {
						noError(0, os.MkdirAll(obstacle, 0o700))
					}
				}))
				if err != nil {
					failures++
				}
				noError(0, os.RemoveAll(obstacle))
				r.wantRecovery(t, st, "a fault at "+key)
			}
		}
		if failures < len(written) {
			t.Errorf("%+v: %d faults among %d objects", l, failures, len(written))
		}
	}
}

func TestAKillAtEachRequestToMinIOLeavesOneDataset(t *testing.T) {
	var requests, survives, writes atomic.Int64
	bucket := testserver.MinIOBucket(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// The last request to be served loses its reply.
			n, last := requests.Add(1), survives.Load()
			if last == 0 || n < last {
				next.ServeHTTP(w, r)
			} else if n == last {
				next.ServeHTTP(httptest.NewRecorder(), r)
			}
			if last > 0 && n <= last && r.Method == http.MethodPut {
				writes.Add(1)
			}
			if last > 0 && n >= last {
				w.WriteHeader(http.StatusBadGateway)
			}
		})
	})
	plain, faulty := bucket.Open(t), bucket.Open(t, blobstore.WithRetries(blobstore.Retries{Attempts: 1}))
	for i, l := range []layout{{2, "", false}, {3, "", true}} {
		r, objects, folder, checked := newRecovery(l), l.objects(t), "", int64(0)
		for last := int64(1); ; last++ {
			if folder == "" {
				folder = fmt.Sprint(i, "-", last)
				putObjects(t, plain.Sub(folder), objects)
			}
			requests.Store(0)
			writes.Store(0)
			survives.Store(last)
			err := r.append(t.Context(), faulty.Sub(folder))
			survives.Store(0)
			if n := writes.Load(); n > checked || err == nil {
				r.wantRecovery(t, plain.Sub(folder), fmt.Sprint("killed at ", last))
				checked, folder = n, ""
			} else if n > 0 {
				r.wantWhole(t, plain.Sub(folder), fmt.Sprint("killed at ", last), true)
				folder = ""
			}
			if err == nil {
				break
			}
		}
		if checked < 8 {
			t.Errorf("%+v: only %d writes", l, checked)
		}
	}
}
