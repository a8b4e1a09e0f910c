package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/wording"
)

func (d *driven) writing(key string, data []byte, opts WriteOptions) request {
	return func(ctx context.Context, _ func()) error {
		err := d.writer.Write(ctx, key, data, opts)
		if err == nil {
			d.bytesWritten.Add(int64(len(data)))
		}
		return err
	}
}

func (d *driven) put(ctx context.Context, key string, data []byte) error {
	return d.send(ctx, &d.writes, len(data), d.writing(key, data, WriteOptions{}))
}

func (d *driven) delete(ctx context.Context, key string) error {
	err := d.send(ctx, &d.deletes, 0, func(ctx context.Context, _ func()) error { return d.writer.Delete(ctx, key, "") })
	if errors.Is(err, gozarr.ErrNotFound) {
		return nil
	}
	return err
}

func (d *driven) create(ctx context.Context, key string, data []byte) error {
	err := d.swap(ctx, key, state{}, Change{Data: data})
	if errors.Is(err, gozarr.ErrConflict) {
		return gozarr.ErrExists
	}
	if !errors.Is(err, gozarr.ErrUnsupported) || !d.config.singleWriter {
		return err
	}
	if _, err = d.stat(ctx, key); errors.Is(err, gozarr.ErrNotFound) {
		return d.put(ctx, key, data)
	}
	return cmp.Or(err, gozarr.ErrExists)
}

// needsSingleWriter refuses a change that the store cannot make safely.
func needsSingleWriter(cause error) error {
	return fmt.Errorf("%w, so another writer's change could be lost; if nothing else writes here, use %s", cause, wording.SingleWriter)
}

func (d *driven) update(ctx context.Context, key string, limit int64, f updateFunc) error {
	if !d.traits.ConditionalWrites && !d.config.singleWriter {
		return needsSingleWriter(fmt.Errorf("%w: the store has no compare-and-swap", gozarr.ErrUnsupported))
	}
	var last state
	for lost, stuck := 0, 0; ; lost++ {
		start := time.Now()
		base, again, err := d.tryUpdate(ctx, key, limit, f)
		if !again {
			return err
		}
		d.conflicts.Add(1)
		// While the object keeps changing somebody is winning, and there is no need to give up.
		if stuck++; base != last {
			last, stuck = base, 1
		}
		if stuck > d.config.retries.Attempts {
			return fmt.Errorf("the store keeps refusing the version that it reports: %w", err)
		}
		// Rivals are spread over a few times the length of a try.
		if err := sleep(ctx, jitter(time.Since(start)<<min(lost, 3))); err != nil {
			return err
		}
	}
}

// tryUpdate reports again if another writer came first.
func (d *driven) tryUpdate(ctx context.Context, key string, limit int64, f updateFunc) (base state, again bool, err error) {
	old, object, err := d.getObject(ctx, key, limit, pool.Get)
	if base, err = newState(object, err); err != nil {
		return base, false, err
	}
	defer pool.Put(old)
	change, err := f(old, base.exists)
	switch {
	case err != nil, change.Skip, change.Delete && !base.exists:
		return base, false, err
	case d.config.singleWriter && change.Delete:
		return base, false, d.delete(ctx, key)
	case d.config.singleWriter:
		return base, false, d.put(ctx, key, change.Data)
	case base.exists && base.version == "":
		return base, false, needsSingleWriter(fmt.Errorf("%w: the store gave no version to compare", gozarr.ErrUnsupported))
	case change.Delete && change.Data == nil && !d.traits.ConditionalDeletes:
		return base, false, needsSingleWriter(fmt.Errorf("%w: the store has no conditional delete, and the change has no Data to store instead", gozarr.ErrUnsupported))
	}
	// Absence is a version that returns: a delete would let a delayed request create the object again.
	change.Delete = change.Delete && d.traits.ConditionalDeletes && (change.Data == nil || !d.traits.Remote)
	err = d.swap(ctx, key, base, change)
	return base, errors.Is(err, gozarr.ErrConflict), err
}

var errMayReturn = errors.New("the object does not show it, and it could still be applied whenever the object has its earlier content")

// swap applies a change at most once, and only to base. It gives ErrConflict if the
// change surely was not applied because the object had moved on.
func (d *driven) swap(ctx context.Context, key string, base state, change Change) error {
	tag := base.nextTag()
	kind, send := &d.writes, d.writing(key, change.Data, WriteOptions{IfAbsent: !base.exists, IfVersion: base.version, Tag: tag})
	if change.Delete {
		kind, send = &d.deletes, func(ctx context.Context, _ func()) error { return d.writer.Delete(ctx, key, base.version) }
	}
	mayReturn := base.exists && !d.traits.UniqueVersions && !change.NeverRepeats
	var doubt error // the failure of an attempt that may yet have been applied
	var throttled bool
	for b := (backoff{driven: d}); ; {
		if err := ctx.Err(); err != nil {
			return unknownIf(doubt, err)
		}
		err := d.attempt(ctx, kind, len(change.Data), send)
		if err == nil {
			return nil
		}
		refused := errors.Is(err, gozarr.ErrConflict) || errors.Is(err, gozarr.ErrNotFound)
		if refused && doubt == nil {
			if throttled {
				return d.conflictUnlessLanded(ctx, key, tag)
			}
			return gozarr.ErrConflict
		}
		if errors.Is(err, gozarr.ErrUnsupported) && doubt == nil {
			return needsSingleWriter(fmt.Errorf("the conditional write was refused: %w", err))
		}
		transient, ok := errors.AsType[*TransientError](err)
		throttled = throttled || ok && transient.Throttled
		if ok && !transient.NotApplied {
			doubt = transient.Err
		} else if ctx.Err() != nil {
			doubt = err
		}
		if doubt != nil {
			d.unanswered.Store(key, true)
		}
		final := err
		if !refused {
			final = b.pause(ctx, err)
		}
		if doubt != nil && ctx.Err() == nil {
			now, err := newState(d.statObject(ctx, key))
			switch {
			case err != nil:
				return unknownIf(doubt, err)
			case now.includes(tag):
				return nil
			case mayReturn:
				return unknownIf(doubt, errMayReturn)
			case now.follows(base) && now.version != base.version:
				return gozarr.ErrConflict
			case now != base && !now.follows(base), refused:
				return unknownIf(doubt, errors.New("the object has changed, and does not show by whom"))
			}
		}
		if final != nil {
			return unknownIf(doubt, final)
		}
	}
}

// conflictUnlessLanded checks that a write was not refused because of its own throttled attempt.
// No service promises that it never applies one.
func (d *driven) conflictUnlessLanded(ctx context.Context, key, tag string) error {
	now, err := newState(d.statObject(ctx, key))
	if err != nil {
		return unknownIf(errors.New("it was throttled"), err)
	}
	if now.includes(tag) {
		return nil
	}
	return gozarr.ErrConflict
}

func unknownIf(doubt, err error) error {
	if doubt == nil {
		return err
	}
	if errors.Is(err, doubt) {
		return fmt.Errorf("%w: %w", gozarr.ErrOutcomeUnknown, err)
	}
	return fmt.Errorf("%w: the write got no clear answer (%v), and then: %w", gozarr.ErrOutcomeUnknown, doubt, err)
}
