package acceptance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

// update is a change to several nodes, which must be seen whole or not at all.
func update(value int) change {
	return func(d *draft) {
		d.fillChunk("wind", value, 0)
		d.fillChunk("g/rain", value, 0)
		d.setNote("g", value)
	}
}

// beside does not clash with update, but is in the same manifests.
func beside(value int) change {
	return func(d *draft) {
		d.fillChunk("wind", value, 1)
		d.fillChunk("g/rain", value, 1)
	}
}

var (
	errBroken   = errors.New("the test broke the store")
	errNoAnswer = &blobstore.TransientError{Err: errBroken}
	quickly     = blobstore.WithRetries(blobstore.Retries{Attempts: 3, Delay: time.Microsecond})
)

// A fault strikes one operation of the store.
type fault struct {
	name    string
	after   bool  // the operation is applied first
	err     error // nil cancels the caller's context
	lasting bool  // all later operations fail too
}

var faults = []fault{
	{name: "a refusal", err: errBroken},
	{name: "a lost request", err: errNoAnswer},
	{name: "a lost reply", err: errNoAnswer, after: true},
	{name: "a false refusal", err: errBroken, after: true},
	{name: "an outage", err: errNoAnswer, lasting: true},
	{name: "a lost reply and an outage", err: errNoAnswer, after: true, lasting: true},
	{name: "a cancellation"},
	{name: "a late cancellation", after: true},
}

// A rival commits at one of these moments.
const (
	never      = "never"
	beforehand = "beforehand"
	justBefore = "just before the swap"
	justAfter  = "just after the swap"
)

func TestEveryOperationFailsInTurn(t *testing.T) {
	t.Parallel()
	for _, rival := range []string{never, beforehand, justBefore, justAfter} {
		for _, f := range faults {
			t.Run(fmt.Sprintf("%s, with a rival %s", f.name, rival), func(t *testing.T) {
				n := 0
				for failCommit(t, f, n, rival, false) && failCommit(t, f, n, rival, true) && !t.Failed() {
					n++
				}
				if n < 6 {
					t.Errorf("only %d operations were tried", n)
				}
			})
		}
	}
}

// failCommit strikes operation n of a commit, and reports whether there was one. Afterwards the store works,
// and the caller tries again or gives up.
func failCommit(t *testing.T, f fault, n int, rival string, giveUp bool) bool {
	objects := faultstore.New(true)
	other, h := createOurs(t, objects.Open(nil))
	h.commit(other, "forecast", forecast)
	changes := map[string]change{"update": update(1), "rival": beside(2)}
	rivalCommits := sync.OnceFunc(func() { other.commit("main", "rival", beside(2).of(h.tip().tree).edits) })
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	var mu sync.Mutex
	var armed bool
	var seen int
	var struck string
	hook := func(op faultstore.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if !armed {
			return nil
		}
		if op.Kind == "write" && op.Key == "repo" && (rival == justBefore || rival == justAfter && op.After) {
			rivalCommits()
		}
		if struck != "" && f.lasting {
			return f.err
		}
		if op.After != f.after {
			return nil
		}
		if seen++; seen != n+1 {
			return nil
		}
		if struck = fmt.Sprintf("operation %d, %s %s", n, op.Kind, op.Key); f.err == nil {
			cancel()
			return ctx.Err()
		}
		return f.err
	}
	arm := func(on bool) { mu.Lock(); armed = on; mu.Unlock() }

	us := ours{t, must(icechunk.Open(ctx, objects.Open(hook, quickly)))}
	session := us.begin("main", update(1).of(h.tip().tree).edits)
	if rival == beforehand {
		rivalCommits()
	}
	arm(true)
	id, err := session.Commit(ctx, "update")
	arm(false)

	what := fmt.Sprintf("%s gave %v", struck, err)
	landed := slices.Contains(other.catchUp(h, changes), "update")
	other.checkTip(what, h)
	switch {
	case err == nil && !landed, err != nil && landed && !errors.Is(err, gozarr.ErrOutcomeUnknown):
		t.Errorf("%s, and whether it was committed is %v", what, landed)
	case err != nil && (struck == "" || f.err == errNoAnswer && !f.lasting):
		t.Errorf("%s, though the store recovered at once", what)
	case errors.Is(err, gozarr.ErrConflict):
		t.Errorf("%s, though nothing clashed", what)
	}

	if giveUp {
		// Discarding must not delete the chunks of a commit that was made.
		if discardErr := session.Discard(); discardErr != nil && !errors.Is(err, gozarr.ErrOutcomeUnknown) {
			t.Errorf("%s, and discarding gave %v", what, discardErr)
		}
		other.checkTip(what+", and was discarded", h)
		return struck != ""
	}
	if err != nil {
		if id, err = session.Commit(t.Context(), "update"); err != nil {
			t.Fatalf("%s, and trying again gave %v", what, err)
		}
	}
	if landed {
		delete(changes, "update")
	}
	other.catchUp(h, changes)
	other.checkTip(what+", and was tried again", h)
	if !h.has(id.String(), "update") {
		t.Errorf("%s, and the log lacks the snapshot %v that was returned", what, id)
	}
	return struck != ""
}
