// Package staging lets many processes fill a destination that has no metadata yet,
// and clean up after themselves even when some of them are duplicates that run late.
//
// Everything it stores is in one folder of the destination:
//
//	claim.json    what is being written, and by which run; created once, deleted last
//	runs/ID/live  present until the run starts to clean up, or is replaced
//	runs/ID/...   the run's own scratch
//
// A worker that reads scratch and then finds its run live has read all of it. A worker
// that writes scratch and then finds its run live knows that the clean-up will see it;
// otherwise it cleans up itself. [Run.Settle] does the second half.
package staging

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
)

const (
	folder   = node.CopyFolder
	claimKey = folder + "/claim.json"
	runsKey  = folder + "/runs"

	maxClaimBytes = 1 << 20
)

// errEnded is what [Run.Check] reports once a node is published: the run's result, or that
// of a run that overwrote it. No record is left that could tell the two apart.
var errEnded = errors.New("the run has ended")

// A Claim says what a destination is being filled with. All but Run is the caller's.
type Claim struct {
	Run    string `json:"run"`
	Source string `json:"source,omitempty"`
	Plan   string `json:"plan,omitempty"`
	Sample string `json:"sample,omitempty"`
}

// State is what a destination holds.
type State struct {
	// Claim is that of an unfinished run, or nil.
	Claim *Claim
	// Occupied is set if there is anything besides this package's folder.
	Occupied bool
}

// Inspect finds the state of a destination, and refuses one on disk that lies inside an
// array. It never writes.
func Inspect(ctx context.Context, st *blobstore.Store) (State, error) {
	if err := node.CheckDestination(ctx, st); err != nil {
		return State{}, err
	}
	if err := checkFoldersAbove(ctx, st); err != nil {
		return State{}, err
	}
	if err := node.CheckSpelling(ctx, st, ""); err != nil {
		return State{}, err
	}
	if placeholder, err := holdsPlaceholder(ctx, st); placeholder || err != nil {
		return State{}, err
	}
	// Listing comes first: a run that starts meanwhile makes its claim before its chunks.
	var state State
	for entry, err := range st.List(ctx, "") {
		if err != nil {
			return State{}, err
		}
		if entry.Key == claimKey {
			break
		}
		if state.Occupied = !strings.HasPrefix(entry.Key, folder+"/"); state.Occupied {
			break
		}
	}
	var err error
	state.Claim, err = readClaim(ctx, st)
	return state, err
}

// readClaim returns nil if there is none. A damaged claim is one that matches nothing.
func readClaim(ctx context.Context, st *blobstore.Store) (*Claim, error) {
	data, err := st.Get(ctx, claimKey, maxClaimBytes)
	if errors.Is(err, gozarr.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var claim Claim
	if json.Unmarshal(data, &claim) != nil || !validID(claim.Run) {
		return &Claim{}, nil
	}
	return &claim, nil
}

func validID(id string) bool {
	return id != "" && strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}

// Published reports whether a node's document is at the root of a store.
func Published(ctx context.Context, st *blobstore.Store) (bool, error) {
	for _, key := range []string{node.ZarrJSON, node.Zarray, node.Zgroup} {
		if _, err := st.Stat(ctx, key); !errors.Is(err, gozarr.ErrNotFound) {
			return err == nil, err
		}
	}
	return false, nil
}

// Begin claims a destination that was found empty, under a new run. It returns the
// claim that holds, which is another process's if that came first.
func Begin(ctx context.Context, st *blobstore.Store, claim Claim) (Claim, error) {
	claim.Run = rand.Text()
	run := Run{st, claim.Run}
	data, err := json.Marshal(claim)
	if err != nil {
		return Claim{}, err
	}
	if err := removePlaceholder(ctx, st); err != nil {
		return Claim{}, err
	}
	if err := st.Put(ctx, run.Key("live"), []byte(claim.Run)); err != nil {
		return Claim{}, err
	}
	held := &claim
	if err = st.Create(ctx, claimKey, data); errors.Is(err, gozarr.ErrExists) {
		// The claim is still this one if the store sent the request twice.
		if held, err = readClaim(ctx, st); err == nil && (held == nil || held.Run != claim.Run) {
			err = st.DeleteAll(ctx, run.folder())
		}
	}
	if err != nil {
		return Claim{}, err
	}
	// A whole run may have come and gone since the destination was found empty. Then any
	// claim is a late starter's, and to join it would be to write into the finished node.
	published, err := Published(ctx, st)
	if err != nil {
		return Claim{}, err
	}
	if published || held == nil {
		return Claim{}, errors.Join(fmt.Errorf("%w: %s was written meanwhile", gozarr.ErrExists, st.URL()), run.End(ctx))
	}
	return *held, nil
}

// Clear deletes the node or the unfinished run at a destination, which stops that run's workers.
// If it refuses the destination, it has changed nothing.
func Clear(ctx context.Context, st *blobstore.Store, state State) error {
	if state.Claim != nil && state.Claim.Run != "" {
		if err := node.CheckDelete(ctx, st, ""); err != nil {
			return err
		}
		// The run ends first, so that it cannot be resumed once chunks are gone.
		if err := st.Delete(ctx, Run{st, state.Claim.Run}.Key("live")); err != nil {
			return err
		}
	}
	return node.Delete(ctx, st, "")
}

// A Run is one attempt to fill a destination.
type Run struct {
	st *blobstore.Store
	id string
}

// Join returns the run that a claim names. It does no I/O.
func Join(st *blobstore.Store, id string) (Run, error) {
	if !validID(id) {
		return Run{}, fmt.Errorf("%w: %q is not the ID of a job", gozarr.ErrInvalid, id)
	}
	return Run{st, id}, nil
}

// ID returns the name under which others can join the run.
func (r Run) ID() string { return r.id }

func (r Run) folder() string { return runsKey + "/" + r.id }

// Key returns the key of a piece of the run's scratch.
func (r Run) Key(name string) string { return node.Key(r.folder(), name) }

// AnnounceFiles records the keys of some files before they are written, so that the unfinished
// destination can be overwritten although they look like anybody's. Each batch has its own number.
func (r Run) AnnounceFiles(ctx context.Context, batch int, keys []string) error {
	return r.st.Put(ctx, r.Key(node.CopyFiles+"/"+strconv.Itoa(batch)), []byte(strings.Join(keys, "\x00")+"\x00"))
}

// Claim returns the claim that began the run. Pass an error on to [Run.Settle].
func (r Run) Claim(ctx context.Context) (Claim, error) {
	claim, err := readClaim(ctx, r.st)
	if err != nil {
		return Claim{}, err
	}
	if claim == nil || claim.Run != r.id {
		return Claim{}, replacedError{r.st.URL()}
	}
	return *claim, nil
}

// Check returns nil while the run is live. Pass any other result on to [Run.Settle].
func (r Run) Check(ctx context.Context) error {
	if _, err := r.st.Stat(ctx, r.Key("live")); !errors.Is(err, gozarr.ErrNotFound) {
		return err
	}
	// Another run's claim says nothing here: a late starter makes one, and then withdraws it.
	if published, err := Published(ctx, r.st); err != nil {
		return err
	} else if published {
		return errEnded
	}
	return replacedError{r.st.URL()}
}

// CheckAlone is Check for a run's only worker. Nobody else publishes that run, so a node
// that has appeared is another's.
func (r Run) CheckAlone(ctx context.Context) error {
	if err := r.Check(ctx); !errors.Is(err, errEnded) {
		return err
	}
	return replacedError{r.st.URL()}
}

type replacedError struct{ url string }

func (e replacedError) Error() string {
	return fmt.Sprintf("%v: the unfinished data at %s was deleted or overwritten", gozarr.ErrConflict, e.url)
}

func (replacedError) Unwrap() error { return gozarr.ErrConflict }

// Settle turns the result of a worker's labour into the one to report. If others have
// finished the run meanwhile, that is success, whatever went wrong for lack of scratch.
// If the run is over either way, the scratch that the worker wrote is removed.
func (r Run) Settle(ctx context.Context, result error) error {
	status := r.Check(ctx)
	switch {
	case errors.Is(status, errEnded):
		return r.End(ctx)
	case errors.As(status, new(replacedError)):
		return errors.Join(status, r.st.DeleteAll(ctx, r.folder()))
	case result != nil:
		return result
	}
	return status
}

// End removes all trace of a run whose result is published. It can be repeated.
func (r Run) End(ctx context.Context) error {
	if err := r.st.Delete(ctx, r.Key("live")); err != nil {
		return err
	}
	claim, err := readClaim(ctx, r.st)
	if err != nil {
		return err
	}
	if claim == nil || claim.Run != r.id {
		return r.st.DeleteAll(ctx, r.folder())
	}
	if err := r.st.DeleteAll(ctx, runsKey); err != nil {
		return err
	}
	return r.st.DeleteAll(ctx, folder)
}
