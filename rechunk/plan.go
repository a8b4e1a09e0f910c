package rechunk

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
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
	nodes, err := readSource(ctx, src)
	if err != nil {
		return nil, err
	}
	if nodes, err = spec.subset(ctx, src, nodes); err != nil {
		return nil, err
	}
	if err := spec.check(nodes); err != nil {
		return nil, err
	}
	p := &Plan{nodes: nodes}
	specs := spec.byNode(nodes)
	if spec.Compression == array.AutoCompression {
		if err := p.chooseCompression(ctx, src, specs); err != nil {
			return nil, err
		}
	}
	for i, n := range nodes {
		own := specs[i]
		own.Compression = cmp.Or(p.chosen[n.Path], spec.Compression)
		if err := n.planCopy(ctx, src, own); err != nil {
			return nil, n.wrap(err)
		}
	}
	if err := p.applyConventions(ctx, src); err != nil {
		return nil, err
	}
	if p.memory, err = divideMemory(ctx, src, nodes, spec.MaxMemory); err != nil {
		return nil, err
	}
	for _, n := range nodes {
		n.planHops(p.memory)
	}
	if err := warnOfStrays(ctx, src, nodes); err != nil {
		return nil, err
	}
	if err := p.cutIntoTasks(); err != nil {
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

// cutIntoTasks derives the stages from the nodes. Hop i of every array is in stage i.
func (p *Plan) cutIntoTasks() error {
	p.stages, p.files = make([][]*pass, 1), fileTasks{}
	for index, n := range p.nodes {
		n.index = index
		in := n.stored()
		for i, h := range n.Hops {
			out, err := n.copy.Array, error(nil)
			if i < len(n.Hops)-1 {
				if out, err = intermediate(n.source.Array, h.Via); err != nil {
					return n.wrap(err)
				}
			}
			if i == len(p.stages) {
				p.stages = append(p.stages, nil)
			}
			next, err := newPass(n, i, in, out, p.tasks(i))
			if err != nil {
				return n.wrap(err)
			}
			p.stages[i], in = append(p.stages[i], next), out
		}
	}
	p.files = cutFiles(p.nodes, p.tasks(0))
	return nil
}

func (p *Plan) tasks(stage int) int {
	if stage == 0 && p.files.tasks.len() > 0 {
		return p.files.tasks.to
	}
	if passes := p.stages[stage]; len(passes) > 0 {
		return passes[len(passes)-1].tasks.to
	}
	return 0
}

func (p *Plan) bytes(stage int, tasks stretch) int {
	total := 0
	if stage == 0 {
		total = p.files.bytes(tasks)
	}
	for _, pass := range p.stages[stage] {
		total = shapes.Add(total, pass.bytes(tasks))
	}
	return total
}

// deepestFirst returns the nodes level by level, ending with the root.
func (p *Plan) deepestFirst() [][]*plannedNode {
	levels := map[int][]*plannedNode{}
	for _, n := range p.nodes[1:] {
		depth := strings.Count(n.Path, "/")
		levels[depth] = append(levels[depth], n)
	}
	var order [][]*plannedNode
	for _, depth := range slices.Backward(slices.Sorted(maps.Keys(levels))) {
		order = append(order, levels[depth])
	}
	return append(order, p.nodes[:1])
}

// published returns a node as the destination gets it.
func (p *Plan) published(n *plannedNode) (metadata.Node, error) {
	if !n.Consolidated {
		return n.copy, nil
	}
	beneath := map[string]metadata.Node{}
	for _, other := range p.nodes[1:] {
		if n.Path == "" {
			beneath[other.Path] = other.copy
		} else if path, ok := strings.CutPrefix(other.Path, n.Path+"/"); ok {
			beneath[path] = other.copy
		}
	}
	consolidated, err := metadata.NewConsolidated(beneath)
	return metadata.Node{Group: n.copy.Group.WithConsolidated(consolidated)}, err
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

// A Stage is a set of tasks, numbered from 0, that can run in any order and at once. Those of the
// first stage that belong to no pass copy [Plan.Files].
type Stage struct {
	Tasks  int
	Passes []Pass
}

// A Pass is what a stage does with one array.
type Pass struct {
	// Path is the array's, relative to the root of the copy.
	Path string
	// From describes what is read: the source in stage 0, and after that what the stage
	// before wrote. To describes what is written. Their shapes differ under [Spec.Select].
	From, To *metadata.Array
	// Intermediate is set if To is a temporary array, kept in the destination until the end.
	Intermediate bool
	// Undecoded is set if the stored objects are copied as they are.
	Undecoded bool
	// Block is the shape of the pieces that are read and then written.
	Block []int
	Tasks int
	// Bytes is the size of the values before compression. BytesRead is larger if blocks
	// share chunks. Both stop at the largest int.
	Bytes, BytesRead int
}

// Stages describes the plan. There is at least one stage, though it may have no tasks.
func (p *Plan) Stages() []Stage {
	stages := make([]Stage, len(p.stages))
	for i, passes := range p.stages {
		stages[i].Tasks = p.tasks(i)
		for _, pass := range passes {
			stages[i].Passes = append(stages[i].Passes, Pass{
				Path: pass.node.Path, From: pass.in, To: pass.out,
				Intermediate: !pass.writesDestination(), Undecoded: pass.node.Undecoded,
				Block: slices.Clone(pass.block), Tasks: pass.tasks.len(),
				Bytes: pass.bytes(pass.tasks), BytesRead: pass.bytesRead(),
			})
		}
	}
	return stages
}
