package rechunk

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A Plan is a copy cut into stages of tasks. The tasks of a stage are independent and can
// be repeated; each stage needs the one before. A plan is immutable, holds no address or
// credential, and can be sent elsewhere as JSON. Its size is that of the source's metadata
// and of the names of its files, however large the arrays are, and a source and a [Spec] give the
// same plan on any machine.
type Plan struct {
	memory memory
	nodes  []*plannedNode // sorted by path, so the root is first
	stages [][]*pass
	files  fileTasks
	chosen map[string]string // by path; only a report, since the nodes have the codecs
	spec   *Spec             // what NewPlan was given; nil in a plan that was decoded
}

var errEmptyPlan = fmt.Errorf("%w: the plan is empty; make one with NewPlan", gozarr.ErrInvalid)

// A plannedNode is one array or group of a copy.
type plannedNode struct {
	Path string `json:"path"`
	// Consolidated marks a group that gets a copy of the metadata beneath it.
	Consolidated bool `json:"consolidated,omitempty"`
	// Dataset marks a node of a dataset, where every chunk is stored and a missing one is damage.
	Dataset   bool         `json:"dataset,omitempty"`
	Undecoded bool         `json:"undecoded,omitempty"`
	ItemBytes int          `json:"item_bytes,omitempty"`
	Hops      []plannedHop `json:"hops,omitempty"` // none for a group or an empty array

	// Refill marks an array whose copy stores the chunks that its source leaves out.
	Refill bool `json:"refill,omitempty"`

	// Selection is set if only a part of an array is copied. Then source describes that part.
	Selection *selection `json:"selection,omitempty"`

	// Files are those of a group, by their keys in the source.
	Files []plannedFile `json:"files,omitempty"`

	// Warnings travel with a plan, but are no part of what makes two copies the same.
	Warnings []gozarr.Warning `json:"warnings,omitempty"`

	index        int
	source, copy metadata.Node
	// unreadable is why a node has no source. A subset leaves it out, or fails.
	unreadable error
}

// warnf records a warning about the node.
func (n *plannedNode) warnf(kind gozarr.WarningKind, format string, args ...any) {
	n.Warnings = append(n.Warnings, gozarr.Warning{Kind: kind, Path: n.Path, Message: fmt.Sprintf(format, args...)})
}

type plannedHop struct {
	Via   []int `json:"via,omitempty"` // the chunks of the intermediate array; none in the last hop
	Span  []int `json:"span"`
	Reads int   `json:"reads"`
}

func (n *plannedNode) wrap(err error) error {
	if err == nil || n.Path == "" {
		return err
	}
	return fmt.Errorf("copy %q: %w", n.Path, err)
}

// NewPlan plans a copy of the array or the group at the root of src. It refuses a layout
// that is invalid or that the format cannot express, and a memory budget that is too small,
// naming the least that works. It reads the metadata and lists the source, and reads a few chunks
// of an array of a variable-length type, to learn how large its elements are. With
// [array.AutoCompression] it also reads a sample of every array, and with [Spec.Select] the
// coordinates that are named there.
func NewPlan(ctx context.Context, src *blobstore.Store, spec Spec) (*Plan, error) {
	if spec.intoRepository {
		if spec.Format == 2 {
			return nil, node.ErrV2InRepository
		}
		spec.Format = cmp.Or(spec.Format, 3)
	}
	nodes, err := readSource(ctx, src, spec.isSubset())
	if err != nil {
		return nil, err
	}
	if nodes, spec, err = spec.subset(ctx, src, nodes); err != nil {
		return nil, err
	}
	if err := spec.check(nodes); err != nil {
		return nil, err
	}
	p := &Plan{nodes: nodes, spec: &spec}
	specs := spec.byNode(nodes)
	if spec.Compression == array.AutoCompression {
		if err := p.chooseCompression(ctx, src, specs); err != nil {
			return nil, err
		}
	}
	if err := p.layOut(ctx, src, specs); err != nil {
		return nil, err
	}
	if err := warnOfStrays(ctx, src, nodes); err != nil {
		return nil, err
	}
	// What cannot be published, such as one consolidated copy of both formats, is refused now.
	for _, n := range nodes {
		m, err := p.published(n)
		if err == nil {
			_, err = m.Documents()
		}
		if err != nil {
			return nil, n.wrap(err)
		}
	}
	return p, nil
}

// layOut decides each node's copy by its own spec, and cuts the work into tasks.
func (p *Plan) layOut(ctx context.Context, src *blobstore.Store, specs []Spec) (err error) {
	for i, n := range p.nodes {
		own := specs[i]
		own.Compression = cmp.Or(p.chosen[n.Path], p.spec.Compression)
		if err := n.planCopy(ctx, src, own); err != nil {
			return n.wrap(err)
		}
	}
	if err := p.applyConventions(ctx, src); err != nil {
		return err
	}
	if p.spec.intoRepository {
		if err := p.fitIcechunk(); err != nil {
			return err
		}
	}
	if p.memory, err = divideMemory(ctx, src, p.nodes, p.spec.MaxMemory); err != nil {
		return err
	}
	for _, n := range p.nodes {
		n.planHops(p.memory)
	}
	return p.cutIntoTasks()
}

func (n *plannedNode) planCopy(ctx context.Context, src *blobstore.Store, spec Spec) (err error) {
	if g := n.source.Group; g != nil {
		n.copy.Group, err = g.ToFormat(cmp.Or(spec.Format, g.Format()))
		return err
	}
	if err := n.planArray(ctx, src, spec); err != nil {
		return err
	}
	n.ItemBytes, err = n.measureItem(ctx, src)
	return err
}

func (n *plannedNode) planHops(m memory) {
	from, to := n.source.Array, n.copy.Array
	if from == nil || shapes.Count(from.Shape()) == 0 {
		return
	}
	r := router{shape: from.Shape(), itemBytes: n.ItemBytes, blockBytes: m.Blocks, chunkBytes: min(m.InFlight/4, m.Blocks, maxIntermediateChunk)}
	in, out := innermostChunks(from), largestObject(to.Grid())
	if n.Undecoded || to.Grid().Edges != nil {
		// A rectilinear grid is never new, so each object is made from its namesake.
		n.Hops = []plannedHop{{Span: slices.Repeat([]int{1}, len(out)), Reads: shapes.Count(countTiles(r.shape, in))}}
		return
	}
	if n.Selection != nil {
		in, r.skews = n.Selection.inPositions()
		r.readBytes = n.storedChunkBytes()
	}
	for _, h := range r.route(in, out) {
		n.Hops = append(n.Hops, plannedHop{Via: h.out, Span: h.span, Reads: h.reads})
	}
	n.Hops[len(n.Hops)-1].Via = nil
}

// MaxMemory returns the budget that the plan was made for, in bytes.
func (p *Plan) MaxMemory() int { return p.memory.Max }

// Warnings returns what the copy leaves out, and where its meaning to another program differs
// from the source's, in the order of the nodes' paths.
func (p *Plan) Warnings() []gozarr.Warning {
	var all []gozarr.Warning
	for _, n := range p.nodes {
		all = append(all, n.Warnings...)
	}
	return all
}
