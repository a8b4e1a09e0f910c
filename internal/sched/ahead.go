package sched

import (
	"context"
	"iter"
	"sync"
)

// Ahead yields produce(task) for each task in order, working on up to depth tasks
// beyond the one last yielded. Slot is below depth+1, and no two live results share
// one. The sequence ends after an error, and leaves no goroutine behind. A panic in
// produce is raised again on the goroutine that iterates.
func Ahead[Task, Result any](ctx context.Context, tasks iter.Seq[Task], depth int,
	produce func(ctx context.Context, task Task, slot int) (Result, error),
) iter.Seq2[Result, error] {
	type outcome struct {
		result Result
		err    error
	}
	return func(yield func(Result, error) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		var queue []chan outcome
		deliver := func() bool {
			next := <-queue[0]
			queue = queue[1:]
			_ = Rethrow(next.err)
			if err := ctx.Err(); err != nil {
				next = outcome{err: err}
			}
			return yield(next.result, next.err) && next.err == nil
		}
		started := 0
		for task := range tasks {
			done, slot := make(chan outcome, 1), started%(depth+1)
			started++
			running.Go(func() {
				var result Result
				err := Catch(func() (err error) {
					result, err = produce(ctx, task, slot)
					return err
				})
				done <- outcome{result, err}
			})
			if queue = append(queue, done); len(queue) > depth && !deliver() {
				return
			}
		}
		for len(queue) > 0 && deliver() {
		}
	}
}
