package rechunk

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/compress/contentcoding"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
)

// A mover copies the blocks of one pass.
type mover struct {
	job     *Job
	pass    *pass
	dst     *blobstore.Store
	in, out *array.Array // nil if nothing is decoded
	refill  bool         // what the source leaves out must be written
	lossy   bool         // out's codecs may change values
}

// newMover returns a mover that writes through dst, a view of the destination.
func (j *Job) newMover(p *pass, dst *blobstore.Store) (m *mover, err error) {
	m = &mover{job: j, pass: p, dst: dst, refill: p.refills()}
	if !p.node.decodes() {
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
	if m.lossy, err = mayChangeValues(p.out); err != nil {
		return nil, err
	}
	m.out, err = array.FromMetadata(dst, path, p.out, writing...)
	return m, err
}

// borrow waits for the memory that a block needs.
func (m *mover) borrow(ctx context.Context) (loan, error) {
	switch p, buffers := m.pass, m.job.buffers; {
	case p.node.Undecoded:
		return buffers.borrow(ctx, min(storedBound(p.objectBytes), buffers.limit))
	case p.in.Type().Variable():
		return buffers.reserve(ctx, p.blockBytes())
	default:
		return buffers.borrow(ctx, p.blockBytes())
	}
}

// move copies a block, and releases its memory.
func (m *mover) move(ctx context.Context, block int, memory loan) error {
	defer memory.release()
	if m.pass.node.Undecoded {
		if found, err := m.copyObject(ctx, m.pass.firstObject(block), memory); found || err != nil || !m.refill {
			return err
		}
	}
	region := m.pass.region(block)
	values, err := m.read(ctx, region, memory.buffer)
	if err != nil {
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
	if err = m.out.WriteBuffer(ctx, values, region.Selectors()...); err == nil && m.lossy {
		err = m.checkStored(ctx, region, values, memory.buffer)
	}
	if errors.Is(err, gozarr.ErrType) {
		err = fmt.Errorf("%w; start again with other codecs (%s, %s)", err, wording.CopyCompression, wording.OverwriteCopy)
	}
	return err
}

// checkStored reads a block back, over its values. A filter that gave them once need not give
// them again: a rounding one meets the fill value of missing chunks, and a delta new neighbours.
func (m *mover) checkStored(ctx context.Context, region array.Region, values dtype.Buffer, buffer []byte) error {
	seed := maphash.MakeSeed()
	want := fingerprint(seed, values)
	clear(values.Items)
	stored, err := readBlock(ctx, m.out, region, buffer)
	if err == nil && fingerprint(seed, stored) != want {
		err = fmt.Errorf("%w: in the new layout the source's filters would change values in the block of shape %s at %s",
			gozarr.ErrType, wording.Shape(region.Shape), wording.Shape(region.Start))
	}
	return err
}

func fingerprint(seed maphash.Seed, values dtype.Buffer) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	maphash.WriteComparable(&h, maphash.Bytes(seed, values.Bytes))
	for _, item := range values.Items {
		maphash.WriteComparable(&h, maphash.String(seed, item))
	}
	return h.Sum64()
}

func readBlock(ctx context.Context, a *array.Array, region array.Region, buffer []byte) (dtype.Buffer, error) {
	t := a.Type()
	if !t.Variable() {
		values := dtype.Buffer{Type: t, Shape: region.Shape, Bytes: buffer[:shapes.Count(region.Shape)*t.Size()]}
		return values, a.ReadBufferInto(ctx, values, region.Selectors()...)
	}
	// An element as it is read keeps its whole chunk in memory, so each is copied out.
	values := dtype.NewBuffer(t, region.Shape)
	for part, err := range a.ChunkBuffers(ctx, region.Selectors()...) {
		if err != nil {
			return values, err
		}
		corner, index := ravel(part.Start, region.Shape), make([]int, len(part.Shape))
		for _, item := range part.Items {
			values.Items[corner+ravel(index, region.Shape)] = strings.Clone(item)
			shapes.Next(index, part.Shape)
		}
	}
	return values, nil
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
	if m.refill {
		return true, nil
	}
	return m.job.anyStored(ctx, p, region)
}

// copyObject copies one stored object, if there is one. Memory is taken before the request
// is made, on a guess at the size, so that no request waits for memory. If no object is
// found, that memory is still the caller's to use.
func (m *mover) copyObject(ctx context.Context, coords []int, memory loan) (found bool, _ error) {
	p := m.pass
	// The copy has no Content-Encoding, so an uploader's gzip must come off.
	coding := &contentcoding.Request{OwnLayers: node.GzipLayers(p.in)}
	reading := coding.In(ctx)
	source := p.sourceObject(coords)
	for _, from := range p.sourceKeys.Spellings(source) {
		data, err := m.fetch(reading, from, memory.buffer)
		for wording.ObjectTooLarge(err) {
			found = true
			memory.release()
			if memory, err = m.borrowFor(reading, from, len(memory.buffer)); err != nil {
				return true, err
			}
			defer memory.release()
			data, err = m.fetch(reading, from, memory.buffer)
		}
		if seen := coding.Seen(); err == nil && seen != "" && seen != contentcoding.Gzip {
			err = m.verifySource(ctx, source)
		}
		if err == nil {
			return true, m.dst.Put(ctx, node.Key(p.node.Path, p.out.ChunkKey(coords)), data)
		} else if !errors.Is(err, gozarr.ErrNotFound) {
			return true, err
		}
	}
	return found, nil
}

// verifySource decodes an object that is marked with a coding that is not undone. Only that shows
// whether the mark merely describes the array's own codec.
func (m *mover) verifySource(ctx context.Context, coords []int) error {
	a, err := array.FromMetadata(m.job.src, m.pass.node.Path, m.pass.in, array.WithBudget(m.job.budget))
	if err != nil {
		return err
	}
	return a.VerifyObject(ctx, coords)
}

func (m *mover) fetch(ctx context.Context, key string, buffer []byte) ([]byte, error) {
	return m.job.src.GetInto(ctx, key, int64(len(buffer)), func(n int) []byte { return slices.Grow(buffer[:0], n)[:n] })
}

// borrowFor waits for the memory for an object that is larger than was guessed.
func (m *mover) borrowFor(ctx context.Context, key string, guess int) (loan, error) {
	info, err := m.job.src.Stat(ctx, key)
	if err != nil {
		return loan{}, err
	}
	// The stored size is too low if an uploader has compressed the object.
	size, memory := max(int(info.Size), guess+1), m.job.plan.memory
	if size > memory.Blocks {
		return loan{}, fmt.Errorf("%s: %w", key, tooLittleMemory(memory.Max, need{block: size}.least()))
	}
	// Doubling gives few sizes, so that buffers are used again.
	for guess < size {
		guess = shapes.Mul(guess, 2)
	}
	return m.job.buffers.borrow(ctx, min(guess, memory.Blocks))
}
