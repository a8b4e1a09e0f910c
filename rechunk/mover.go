package rechunk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A mover copies the blocks of one pass.
type mover struct {
	job     *Job
	pass    *pass
	dst     *blobstore.Store
	in, out *array.Array // nil if the objects are copied undecoded
}

// newMover returns a mover that writes through dst, a view of the destination.
func (j *Job) newMover(p *pass, dst *blobstore.Store) (m *mover, err error) {
	m = &mover{job: j, pass: p, dst: dst}
	if p.node.Undecoded {
		return m, nil
	}
	reading := []array.Option{array.WithBudget(j.budget)}
	writing := []array.Option{array.WithBudget(j.budget), array.WithSoleWriter()}
	if p.node.Dataset && p.readsSource() {
		reading = append(reading, array.WithMissingChunksAsErrors())
	}
	if p.node.Dataset && p.writesDestination() {
		writing = append(writing, array.WithFillChunksKept())
	}
	st, path := j.src, p.node.Path
	if !p.readsSource() {
		st, path = j.dst, j.run.Key(p.scratchName(p.hop-1))
	}
	if m.in, err = array.FromMetadata(st, path, p.in, reading...); err != nil {
		return nil, err
	}
	if path = p.node.Path; !p.writesDestination() {
		path = j.run.Key(p.scratchName(p.hop))
	}
	m.out, err = array.FromMetadata(dst, path, p.out, writing...)
	return m, err
}

func (m *mover) move(ctx context.Context, block int) error {
	if m.pass.node.Undecoded {
		coords := m.pass.firstObject(block)
		for _, from := range m.pass.node.sourceKeys(coords) {
			if found, err := m.copyObject(ctx, from, node.Key(m.pass.node.Path, m.pass.out.ChunkKey(coords))); found || err != nil {
				return err
			}
		}
		return nil
	}
	region := m.pass.region(block)
	values, release, err := m.borrow(ctx, region.Shape)
	if err != nil {
		return err
	}
	defer release()
	if err := m.in.ReadBufferInto(ctx, values, region.Selectors()...); err != nil {
		return err
	}
	// An intermediate array that was cleaned up meanwhile has just read as the fill value.
	if !m.pass.readsSource() {
		if err := m.job.run.Check(ctx); err != nil {
			return err
		}
	}
	if needed, err := m.needsStoring(ctx, region, values); !needed {
		return err
	}
	return m.out.WriteBuffer(ctx, values, region.Selectors()...)
}

// needsStoring is false for a block that can stay missing, as all blocks start.
func (m *mover) needsStoring(ctx context.Context, region array.Region, values dtype.Buffer) (bool, error) {
	p := m.pass
	if p.node.Dataset && p.writesDestination() || !values.IsAll(p.out.Fill()) {
		return true, nil
	}
	if p.out.HasFill() {
		return false, nil
	}
	// With no fill value, not every reader takes a missing chunk for zeros.
	return m.job.anyStored(ctx, p, region)
}

func (m *mover) borrow(ctx context.Context, shape []int) (values dtype.Buffer, release func(), err error) {
	t, buffers := m.pass.in.Type(), m.job.buffers
	if t.Variable() {
		if release, err = buffers.reserve(ctx, m.pass.blockBytes()); err != nil {
			return values, nil, err
		}
		return dtype.NewBuffer(t, shape), release, nil
	}
	buffer, err := buffers.get(ctx, m.pass.blockBytes())
	if err != nil {
		return values, nil, err
	}
	return dtype.Buffer{Type: t, Shape: shape, Bytes: buffer[:shapes.Count(shape)*t.Size()]}, func() { buffers.put(buffer) }, nil
}

// copyObject copies one stored object, if there is one. Memory is taken before the request
// is made, on a guess at the size, so that no request waits for memory.
func (m *mover) copyObject(ctx context.Context, from, to string) (found bool, err error) {
	memory := m.job.plan.memory
	room := min(storedBound(m.pass.objectBytes), memory.Blocks)
	if found, err = m.copyWithin(ctx, from, to, room); !errors.Is(err, gozarr.ErrTooLarge) {
		return found, err
	}
	info, err := m.job.src.Stat(ctx, from)
	if err != nil {
		return false, err
	}
	if size := int(info.Size); size > memory.Blocks {
		return false, fmt.Errorf("%s: %w", from, tooLittleMemory(memory.Max, need{block: size}.least()))
	}
	// Doubling gives few sizes, so that buffers are used again.
	for room < int(info.Size) {
		room = shapes.Mul(room, 2)
	}
	return m.copyWithin(ctx, from, to, min(room, memory.Blocks))
}

func (m *mover) copyWithin(ctx context.Context, from, to string, room int) (found bool, err error) {
	buffer, err := m.job.buffers.get(ctx, room)
	if err != nil {
		return false, err
	}
	defer m.job.buffers.put(buffer)
	data, err := m.job.src.GetInto(ctx, from, int64(room), func(n int) []byte { return slices.Grow(buffer[:0], n)[:n] })
	if errors.Is(err, gozarr.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, m.dst.Put(ctx, to, data)
}
