package acceptance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/internal/testing/icetest"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

// The binding keeps none of the tags by which a store recognises its own write. So if it gets in before
// gozarr looks, only the repository's content can tell whether a change with no answer was applied.
func TestTheBindingCommitsWhileOurReplyIsLost(t *testing.T) {
	t.Parallel()
	for _, applied := range []bool{true, false} {
		t.Run(fmt.Sprint("applied ", applied), func(t *testing.T) {
			var armed atomic.Bool
			held, release := make(chan struct{}), make(chan struct{})
			s := inBucket(t, testserver.MinIOBucket(t, func(server http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.Method != http.MethodPut || !strings.HasSuffix(r.URL.Path, "/repo/repo") || !armed.Swap(false) {
						server.ServeHTTP(w, r)
						return
					}
					if applied {
						server.ServeHTTP(httptest.NewRecorder(), r)
					}
					held <- struct{}{}
					select {
					case <-release:
					case <-t.Context().Done():
					}
					panic(http.ErrAbortHandler)
				})
			}))
			binding := icetest.Start(t)
			us, h := createOurs(t, s.store(t))
			h.commit(us, "forecast", forecast)
			them := theirs{binding.Open(s.place)}
			interrupt := func(value int, ours func() error) {
				armed.Store(true)
				done := make(chan error, 1)
				go func() { done <- ours() }()
				select {
				case err := <-done:
					t.Fatalf("the repo file was not written: %v", err)
				case <-held:
				}
				them.commit("main", "rival", beside(value).of(h.tip().tree).edits)
				release <- struct{}{}
				check(t, <-done)
			}

			session := us.begin("main", update(1).of(h.tip().tree).edits)
			interrupt(2, func() error { _, err := session.Commit(t.Context(), "update"); return err })
			if landed := us.catchUp(h, map[string]change{"update": update(1), "rival": beside(2)}); len(landed) != 2 || (landed[0] == "update") != applied {
				t.Errorf("the log has %q", landed)
			}

			// A tag that was made must not be taken for a name in use.
			h.tags["v1"] = h.tip()
			interrupt(3, func() error { return us.repo.CreateTag(t.Context(), "v1", at(h.tags["v1"].id)) })
			us.catchUp(h, map[string]change{"rival": beside(3)})
			checkTheirReading(t, s, h)
		})
	}
}

type memoryDriver interface {
	blobstore.Driver
	blobstore.Writer
	blobstore.Lister
}

// A delayer leaves the writes of the repo file unanswered, and keeps them to be applied later.
type delayer struct {
	memoryDriver
	delaying bool
	onTheWay []func()
}

func (d *delayer) Write(ctx context.Context, key string, data []byte, opts blobstore.WriteOptions) error {
	if key != "repo" || !d.delaying {
		return d.memoryDriver.Write(ctx, key, data, opts)
	}
	data = bytes.Clone(data)
	d.onTheWay = append(d.onTheWay, func() { _ = d.memoryDriver.Write(context.Background(), key, data, opts) })
	return errNoAnswer
}

func TestARequestThatArrivesLateMakesNoSecondCommit(t *testing.T) {
	t.Parallel()
	for _, steps := range []string{"arrive retry", "retry arrive", "discard arrive", "arrive discard", "rival arrive retry", "arrive rival retry"} {
		for _, newestFirst := range []bool{false, true} {
			driver := &delayer{memoryDriver: blobstore.NewMemoryDriver().(memoryDriver)}
			us, h := createOurs(t, blobstore.New(driver, quickly))
			h.commit(us, "forecast", forecast)
			session := us.begin("main", update(1).of(h.tip().tree).edits)
			driver.delaying = true
			if _, err := session.Commit(t.Context(), "update"); !errors.Is(err, gozarr.ErrOutcomeUnknown) {
				t.Fatalf("got %v", err)
			}
			driver.delaying = false
			if newestFirst {
				slices.Reverse(driver.onTheWay)
			}

			var id icechunk.SnapshotID
			for step := range strings.FieldsSeq(steps) {
				switch step {
				case "arrive":
					for _, arrive := range driver.onTheWay {
						arrive()
					}
				case "retry":
					id = must(session.Commit(t.Context(), "update"))
				case "discard":
					_ = session.Discard()
				case "rival":
					us.commit("main", "rival", beside(2).of(h.tip().tree).edits)
				}
			}
			if landed := us.catchUp(h, map[string]change{"update": update(1), "rival": beside(2)}); !slices.Contains(landed, "update") {
				t.Errorf("%s: the log has %q", steps, landed)
			}
			if strings.Contains(steps, "retry") && !h.has(id.String(), "update") {
				t.Errorf("%s: the log lacks the snapshot %v that was returned", steps, id)
			}
			us.checkTip(steps, h)
		}
	}
}
