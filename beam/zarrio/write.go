package zarrio

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func init() {
	beam.RegisterDoFn(&scatterFn{})
	beam.RegisterDoFn(&assembleFn{})
	beam.RegisterDoFn(&publishFn{})
	beam.RegisterFunction(addCounts)
}

// A WriteOption changes what [Write] accepts.
type WriteOption func(*writeOptions)

type writeOptions struct{ gaps bool }

// WithGapsAllowed lets the blocks leave parts of the array uncovered, to read as the fill
// value. That all blocks were written then rests on the runner's word alone.
func WithGapsAllowed() WriteOption { return func(o *writeOptions) { o.gaps = true } }

// Write makes a new array at a URL from a PCollection<Block>, which is bounded and in the
// global window. It returns a PCollection<string> that holds the URL once the array is there.
//
// Blocks may have any shapes. They must cover the array without overlapping, except that a
// block may be repeated. One that covers whole chunks, or shards if there are any, is written
// where it arrives; the pieces of others are shuffled. Either way each object is written whole,
// so retried and duplicated bundles do no harm. The metadata is written last, once every
// element is accounted for, so the array opens only if the whole job succeeded.
//
// The destination is claimed when Write is called. It must be empty, or hold only what an
// earlier Write left unfinished, which is deleted.
func Write(ctx context.Context, s beam.Scope, url string, m *metadata.Array, blocks beam.PCollection, opts ...WriteOption) (beam.PCollection, error) {
	var o writeOptions
	for _, opt := range opts {
		opt(&o)
	}
	if m == nil || !blocks.IsValid() || blocks.Type().Type() != blockType {
		return beam.PCollection{}, fmt.Errorf("%w: Write takes an array's metadata and a PCollection<zarrio.Block>", gozarr.ErrInvalid)
	}
	st, url, err := openDestination(ctx, url)
	if err != nil {
		return beam.PCollection{}, err
	}
	defer st.Close()
	draft, err := beginDraft(ctx, st, m)
	if err != nil {
		return beam.PCollection{}, err
	}
	dst := sinkAddress{URL: url, Ticket: draft.Ticket()}
	s = s.Scope("zarrio.Write")
	pieces := beam.GroupByKey(s, beam.ParDo(s, &scatterFn{dst}, blocks))
	written := beam.Combine(s, addCounts, beam.ParDo(s, &assembleFn{dst}, pieces))
	return beam.ParDo(s, &publishFn{dst, o.gaps}, beam.Impulse(s), beam.SideInput{Input: written}), nil
}

func addCounts(a, b int64) int64 { return a + b }

// scatterFn cuts blocks at the edges of objects. It writes the pieces that are whole objects,
// and emits the others under their object's number. For a whole one it emits the zero Block,
// by which an overlap can be told.
type scatterFn struct{ Sink sinkAddress }

func (f *scatterFn) ProcessElement(ctx context.Context, b Block, emit func(int64, Block)) error {
	var objects []int
	var pieces []Block
	err := f.Sink.use(ctx, func(s sink) error {
		if err := s.check(b); err != nil || b.values.Len() == 0 {
			return err
		}
		objects, pieces = nil, nil // An earlier attempt may have left some.
		for n, share := range s.objects.split(b.region) {
			piece := cut(b, share)
			if slices.Equal(share.Shape, s.objects.region(n).Shape) {
				if err := s.write(ctx, piece); err != nil {
					return err
				}
				piece = Block{}
			}
			objects = append(objects, n)
			pieces = append(pieces, piece)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, n := range objects {
		emit(int64(n), pieces[i])
	}
	return nil
}

func cut(b Block, part array.Region) Block {
	if slices.Equal(part.Shape, b.region.Shape) {
		return b
	}
	piece := Block{part, dtype.NewBuffer(b.values.Type, part.Shape)}
	eachRow(part, b.region, func(inPart, inWhole, length int) { copyRow(piece, inPart, b, inWhole, length) })
	return piece
}

// assembleFn writes an object from its pieces. It emits how many elements they cover.
type assembleFn struct{ Sink sinkAddress }

func (f *assembleFn) ProcessElement(ctx context.Context, n int64, pieces func(*Block) bool, emit func(int64)) error {
	// The pieces can be gone through only once, so that is apart from the attempts to write.
	var m *metadata.Array
	var region array.Region
	if err := f.Sink.use(ctx, func(s sink) error {
		m, region = s.array.Metadata(), s.objects.region(int(n))
		return nil
	}); err != nil {
		return err
	}
	object, elements, err := assemble(m, region, pieces)
	if err == nil && !object.isZero() {
		err = f.Sink.use(ctx, func(s sink) error { return s.write(ctx, object) })
	}
	if err == nil {
		emit(int64(elements))
	}
	return err
}

// assemble returns the zero Block for an object that was written whole.
func assemble(m *metadata.Array, region array.Region, pieces func(*Block) bool) (object Block, elements int, err error) {
	var covered []bool
	seen, whole, overlap := map[string]bool{}, false, false
	for piece := new(Block); pieces(piece); {
		name := fmt.Sprint(piece.region)
		if piece.isZero() {
			whole, elements = true, elementCount(region.Shape)
			continue
		} else if seen[name] {
			continue
		}
		if seen[name] = true; covered == nil {
			object = Block{region, dtype.NewBuffer(m.Type(), region.Shape)}
			object.values.Fill(m.Fill())
			covered = make([]bool, object.values.Len())
		}
		elements += piece.values.Len()
		eachRow(piece.region, region, func(inPart, inWhole, length int) {
			copyRow(object, inWhole, *piece, inPart, length)
			for i := inWhole; i < inWhole+length; i++ {
				overlap, covered[i] = overlap || covered[i], true
			}
		})
	}
	if overlap || whole && covered != nil {
		return Block{}, 0, fmt.Errorf("%w: blocks overlap in the region of shape %v at %v", gozarr.ErrInvalid, region.Shape, region.Start)
	}
	return object, elements, nil
}

// publishFn waits for the number of elements written. It checks that number too, because Prism
// can start the next step for an instant after a bundle has failed.
type publishFn struct {
	Sink        sinkAddress
	GapsAllowed bool
}

func (f *publishFn) ProcessElement(ctx context.Context, _ []byte, counts func(*int64) bool, emit func(string)) error {
	written := 0
	for n := new(int64); counts(n); {
		written += int(*n)
	}
	err := f.Sink.use(ctx, func(s sink) error {
		published, err := s.draft.Check(ctx)
		if err != nil {
			return err
		}
		if all := elementCount(s.array.Shape()); !published && written != all && !f.GapsAllowed {
			return fmt.Errorf("%w: the blocks cover %d of the array's %d elements; WithGapsAllowed permits that", gozarr.ErrInvalid, written, all)
		}
		return s.draft.Publish(ctx)
	})
	if err == nil {
		emit(f.Sink.URL)
	}
	return err
}
