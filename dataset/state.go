package dataset

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dataset/internal/order"
)

const stateFormat = 1

// State is a loader's place in its order, to be saved as JSON with a checkpoint. All ranks have
// the same state after the same number of batches, so any one's will do. It takes about 200
// bytes, and 60 more each time that an epoch is resumed with other ranks or another batch size.
type State struct{ saved savedState }

type savedState struct {
	Format       int     `json:"format"`
	Dataset      string  `json:"dataset"`
	Version      int     `json:"version"`
	Spec         string  `json:"spec"`
	Shuffle      Shuffle `json:"shuffle"`
	Seed         uint64  `json:"seed,string"` // a number would not survive readers that use floats
	BlockRows    int     `json:"block_rows,omitempty"`
	WindowBlocks int     `json:"window_blocks,omitempty"`
	Epoch        int     `json:"epoch"`
	Stages       []stage `json:"stages,omitempty"`
}

// stage is a part of an epoch during which rows were divided in one way. The rows that are
// left follow from the stages, however scattered they are.
type stage struct {
	Ranks         int  `json:"ranks"`
	BatchSize     int  `json:"batch_size"`
	DropRemainder bool `json:"drop_remainder,omitempty"`
	Batches       int  `json:"batches"` // that each rank got
}

func (s LoaderSpec) stage() stage {
	return stage{Ranks: s.Ranks, BatchSize: s.BatchSize, DropRemainder: s.DropRemainder}
}

func (s stage) valid() bool {
	return 1 <= s.Ranks && s.Ranks <= maxRanks && 1 <= s.BatchSize && s.BatchSize <= maxBatchSize && s.Batches >= 0
}

func (s stage) dividesAs(other stage) bool {
	s.Batches = other.Batches
	return s == other
}

func (s stage) plan(left []order.Span, shuffle Shuffle) order.Plan {
	return order.NewPlan(left, s.Ranks, s.BatchSize, s.DropRemainder, shuffle == BlockShuffle)
}

// replay returns the positions that stages leave of an order of n rows, and whether they are possible.
func replay(stages []stage, n int, shuffle Shuffle) (left []order.Span, ok bool) {
	left = []order.Span{{To: n}}
	for _, s := range stages {
		if !s.valid() {
			return nil, false
		}
		plan := s.plan(left, shuffle)
		if s.Batches > plan.Steps() {
			return nil, false
		}
		left = plan.After(s.Batches)
	}
	return left, true
}

func newState(v *View, spec LoaderSpec) savedState {
	return savedState{
		Format: stateFormat, Dataset: v.dataset.ID(), Version: v.dataset.Version(), Spec: v.exactSpec(),
		Shuffle: spec.Shuffle, Seed: spec.Seed, BlockRows: spec.BlockRows, WindowBlocks: spec.WindowBlocks, Epoch: spec.Epoch,
	}
}

// count records one more batch.
func (s *savedState) count(current stage) {
	if n := len(s.Stages); n == 0 || !s.Stages[n-1].dividesAs(current) {
		s.Stages = append(s.Stages, current)
	}
	s.Stages[len(s.Stages)-1].Batches++
}

func (s savedState) order() string {
	switch s.Shuffle {
	case NoShuffle:
		return fmt.Sprintf("no shuffle with seed %d", s.Seed)
	case BlockShuffle:
		return fmt.Sprintf("a block shuffle with seed %d and windows of %d blocks of %d rows", s.Seed, s.WindowBlocks, s.BlockRows)
	default:
		return fmt.Sprintf("a %s shuffle with seed %d", s.Shuffle, s.Seed)
	}
}

// Epoch returns the epoch that the state is in.
func (s State) Epoch() int { return s.saved.Epoch }

// Spec returns the loader's rows as a split spec in row numbers. Appends move the boundaries of
// a spec such as "train[:80%]"; selecting this one resumes with the same rows all the same.
func (s State) Spec() string { return s.saved.Spec }

// MarshalJSON implements [json.Marshaler].
func (s State) MarshalJSON() ([]byte, error) { return json.Marshal(s.saved) }

// UnmarshalJSON implements [json.Unmarshaler].
func (s *State) UnmarshalJSON(data []byte) error {
	var saved savedState
	err := json.Unmarshal(data, &saved)
	if saved.Format > stateFormat {
		return fmt.Errorf("loader state: %w: it has format %d, and this version of gozarr reads format %d", gozarr.ErrUnsupported, saved.Format, stateFormat)
	}
	if err != nil {
		return fmt.Errorf("loader state: %w: %w", gozarr.ErrCorrupt, err)
	}
	s.saved = saved
	return nil
}

// State returns the place after the last batch that was yielded. It may be called inside the
// loop over Batches, and from any goroutine.
func (l *Loader[B]) State() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	saved := l.state
	saved.Stages = slices.Clone(saved.Stages)
	return State{saved}
}

// Restore moves the loader to a saved place. The dataset, the selected rows, the shuffle and the
// seed must be the same. The ranks, the batch size and the workers may differ.
func (l *Loader[B]) Restore(state State) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.checkState(state.saved); err != nil {
		return fmt.Errorf("restore loader: %w", err)
	}
	l.state.Epoch, l.state.Stages = state.saved.Epoch, slices.Clone(state.saved.Stages)
	return nil
}

func (l *Loader[B]) checkState(saved savedState) error {
	own := l.state
	switch {
	case l.iterating:
		return errIterating
	case saved.Format != stateFormat:
		return fmt.Errorf("%w: this is not a state that a loader saved", gozarr.ErrInvalid)
	case saved.Dataset != own.Dataset:
		return fmt.Errorf("%w: the state is from another dataset: its id is %q, and this one's is %q", gozarr.ErrInvalid, saved.Dataset, own.Dataset)
	case saved.Spec != own.Spec:
		return fmt.Errorf("%w: the state is for the rows %q of version %d, and the loader has %q of version %d; select State.Spec to resume",
			gozarr.ErrInvalid, saved.Spec, saved.Version, own.Spec, own.Version)
	case saved.order() != own.order():
		return fmt.Errorf("%w: the state is for %s, and the loader has %s", gozarr.ErrInvalid, saved.order(), own.order())
	}
	if _, ok := replay(saved.Stages, l.feed.view.Len(), own.Shuffle); !ok || saved.Epoch < 0 {
		return fmt.Errorf("%w: the state's progress is impossible for %d rows", gozarr.ErrCorrupt, l.feed.view.Len())
	}
	return nil
}
