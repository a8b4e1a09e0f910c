package chunkio

import (
	"context"
	"testing"
)

type fetchFunc func()

func (f fetchFunc) Fetch(context.Context) { f() }
func (fetchFunc) Release()                {}

func TestARunHoldsTheWorkspaceOfItsCodecs(t *testing.T) {
	const budget, stored, chunk, workspace = 1 << 20, 100, 1000, 5000
	task := &Task{Scheduler: NewBudget(1, 1, budget).Schedule(false)}
	chain := &Chain{Chunk: &Chunk{Size: chunk}, Workspace: workspace}
	held := 0
	measure := fetchFunc(func() {
		for held = budget; task.memory.TryAcquire(1); held-- {
		}
		task.memory.Release(int64(budget - held))
	})
	err := chain.EachOfRun(t.Context(), task, measure, stored, 2, func(context.Context, *Task, int) error { return nil })
	// The one worker has a copy of its object beside the run.
	if want := 2*stored + chunk + workspace; err != nil || held != want {
		t.Errorf("holds %d bytes, with %v; want %d", held, err, want)
	}
}
