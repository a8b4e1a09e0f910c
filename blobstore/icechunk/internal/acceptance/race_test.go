package acceptance

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/gozarr/gozarr/internal/testing/icetest"
)

// A racer is a process that first writes to a session, and commits when it is told to.
type racer interface {
	begin([]edit) error
	commit(message string) (reply, error)
}

type theirRacer struct {
	repo    theirs
	session *icetest.Session
}

func (r *theirRacer) begin(edits []edit) error {
	r.session = r.repo.begin("main", edits)
	return nil
}

func (r *theirRacer) commit(message string) (_ reply, err error) {
	for range 2 * racers {
		var id string
		if id, err = r.session.TryCommit(message); err == nil {
			return reply{Snapshot: id}, nil
		}
		if r.session.Rebase() != nil {
			return reply{Conflict: true}, nil
		}
	}
	return reply{}, err
}

const racers = 8

func TestEightProcessesCommitAtOnce(t *testing.T) {
	t.Parallel()
	atEachSite(t, func(t *testing.T, s site) { testRaces(t, s, 0) })
	// On disk the binding takes no lock, and loses commits even among its own processes.
	t.Run("MinIO, half of them the binding", func(t *testing.T) { testRaces(t, onMinIO(t), racers/2) })
}

func testRaces(t *testing.T, s site, bindings int) {
	us, h := createOurs(t, s.store(t))
	h.commit(us, "forecast", forecast)
	var field []racer
	for i := range racers {
		if i < bindings {
			field = append(field, &theirRacer{repo: theirs{icetest.Start(t).Open(s.place)}})
		} else {
			field = append(field, startChild(t, s.url))
		}
	}
	for _, round := range []struct {
		name    string
		winners int
		change  func(d *draft, i int)
	}{
		{"chunks of their own in one manifest", racers, func(d *draft, i int) {
			d.fillChunk("wind", i, i)
			d.fillChunk("g/rain", i, i)
		}},
		{"one chunk, and one of their own", 1, func(d *draft, i int) {
			d.fillChunk("wind", 10+i, i)
			d.fillChunk("g/rain", 10+i, 12)
		}},
		{"arrays of their own", racers, func(d *draft, i int) {
			d.put(fmt.Sprint("g/member", i), node{id: 1 + i, isArray: true, shape: []int{600}, chunk: []int{600}})
			d.fillChunk(fmt.Sprint("g/member", i), 20+i, 0)
		}},
		{"one document", 1, func(d *draft, i int) { d.setNote("g", 30+i) }},
		{"a chunk for each pair", racers / 2, func(d *draft, i int) { d.fillChunk("g/rain", 40+i, i%(racers/2)) }},
	} {
		changes, messages := map[string]change{}, make([]string, racers)
		for i, r := range field {
			messages[i] = fmt.Sprint(round.name, " ", i)
			changes[messages[i]] = func(d *draft) { round.change(d, i) }
			check(t, r.begin(changes[messages[i]].of(h.tip().tree).edits))
		}
		replies, errs := make([]reply, racers), make([]error, racers)
		var running sync.WaitGroup
		for i, r := range field {
			running.Go(func() { replies[i], errs[i] = r.commit(messages[i]) })
		}
		running.Wait()
		check(t, errors.Join(errs...))

		landed := us.catchUp(h, changes)
		if len(landed) != round.winners {
			t.Errorf("%s: %q were committed, want %d", round.name, landed, round.winners)
		}
		for i, r := range replies {
			kept := h.has(r.Snapshot, messages[i])
			if kept == r.Conflict || kept != slices.Contains(landed, messages[i]) {
				t.Errorf("%s was told %+v, and the log has %q", messages[i], r, landed)
			}
		}
		us.checkTip(round.name, h)
	}
	if bindings > 0 {
		checkTheirReading(t, s, h)
	}
}
