package rechunk

import (
	"slices"

	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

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
