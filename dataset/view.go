package dataset

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dataset/split"
	"github.com/gozarr/gozarr/dtype"
)

// View is some rows of a dataset, indexed from 0, and the columns that a [Row] or a [Batch]
// of them holds. A struct picks its own columns. A view is safe for concurrent use.
type View struct {
	dataset      *Dataset
	columns      columns
	instructions []split.Instruction
	firstIndex   []int // of each instruction, and then the number of rows
	firstRow     []int // of each instruction, in its split
}

// Address is a row's place in a dataset's logical shards.
type Address struct {
	Split      string
	Shard, Row int
}

// Select returns the rows of a spec such as "all" or "train[:80%]+test", which package
// [split] describes. With no columns named it has those that are not linked. It does no I/O.
func (d *Dataset) Select(spec string, columns ...string) (*View, error) {
	instructions, err := split.Resolve(spec, d.Splits())
	if err != nil {
		return nil, err
	}
	return d.SelectInstructions(instructions, columns...)
}

// SelectInstructions is Select for a spec that is already resolved, such as one part of [split.Even].
func (d *Dataset) SelectInstructions(instructions []split.Instruction, columns ...string) (*View, error) {
	m := d.snapshot.manifest
	picked, err := m.Schema.pick(columns)
	if err != nil {
		return nil, d.snapshot.wrap("select from", err)
	}
	v := &View{dataset: d, columns: picked, instructions: slices.Clone(instructions), firstIndex: []int{0}}
	shardStarts := map[string][]int{}
	for i, in := range instructions {
		s, err := m.split(in.Split)
		if err == nil {
			err = s.checkRows(in)
		}
		if err == nil && v.firstIndex[i] > maxLength-in.Take {
			err = fmt.Errorf("%w: the limit is %d rows", gozarr.ErrTooLarge, maxLength)
		}
		if err != nil {
			return nil, d.snapshot.wrap("select from", err)
		}
		if shardStarts[s.Name] == nil {
			shardStarts[s.Name] = runningTotals(s.ShardLengths)
		}
		v.firstRow = append(v.firstRow, shardStarts[s.Name][in.Shard]+in.Skip)
		v.firstIndex = append(v.firstIndex, v.firstIndex[i]+in.Take)
	}
	return v, nil
}

func runningTotals(lengths []int) []int {
	totals := make([]int, len(lengths)+1)
	for i, length := range lengths {
		totals[i+1] = totals[i] + length
	}
	return totals
}

func (s *splitManifest) checkRows(in split.Instruction) error {
	if in.Shard < 0 || in.Shard >= len(s.ShardLengths) {
		return fmt.Errorf("shard %d: %w: split %q has %d shards", in.Shard, gozarr.ErrBounds, s.Name, len(s.ShardLengths))
	}
	if length := s.ShardLengths[in.Shard]; in.Skip < 0 || in.Take < 1 || in.Take > length-in.Skip {
		return fmt.Errorf("%d rows from row %d: %w: shard %d of split %q has %d rows", in.Take, in.Skip, gozarr.ErrBounds, in.Shard, s.Name, length)
	}
	return nil
}

// Len returns the number of rows.
func (v *View) Len() int { return v.firstIndex[len(v.instructions)] }

// Columns returns the columns that a [Row] or a [Batch] of this view holds.
func (v *View) Columns() []Column { return v.columns.clone() }

// Instructions returns the parts of shards that the view consists of, in order.
func (v *View) Instructions() []split.Instruction { return slices.Clone(v.instructions) }

// find returns the instruction that holds an index, and how far into it the index is.
func (v *View) find(index int) (instruction, offset int, err error) {
	if index < 0 || index >= v.Len() {
		return 0, 0, fmt.Errorf("row %d: %w: the selection has %d rows", index, gozarr.ErrBounds, v.Len())
	}
	instruction = sort.SearchInts(v.firstIndex, index+1) - 1
	return instruction, index - v.firstIndex[instruction], nil
}

// Address returns where the row at an index is.
func (v *View) Address(index int) (Address, error) {
	i, offset, err := v.find(index)
	if err != nil {
		return Address{}, err
	}
	in := v.instructions[i]
	return Address{in.Split, in.Shard, in.Skip + offset}, nil
}

// Index returns the first index at which the view has the row at an address.
func (v *View) Index(at Address) (int, error) {
	for i, in := range v.instructions {
		if in.Shard == at.Shard && in.Split == at.Split && in.Skip <= at.Row && at.Row < in.Skip+in.Take {
			return v.firstIndex[i] + at.Row - in.Skip, nil
		}
	}
	s, err := v.dataset.snapshot.manifest.split(at.Split)
	if err == nil {
		err = s.checkRows(split.Instruction{Shard: at.Shard, Skip: at.Row, Take: 1})
	}
	if err == nil {
		err = fmt.Errorf("row %d of shard %d of split %q: %w: it is not in the selection", at.Row, at.Shard, at.Split, gozarr.ErrBounds)
	}
	return 0, err
}

// Row reads the row at an index.
func (v *View) Row(ctx context.Context, index int) (Row, error) { return v.mapReader().Row(ctx, index) }

// Rows reads rows in the order asked, repeats included. They are fetched in stored order,
// each chunk once. An empty request does no I/O.
func (v *View) Rows(ctx context.Context, indices []int) ([]Row, error) {
	return v.mapReader().Rows(ctx, indices)
}

// RowsAt is Rows by address.
func (v *View) RowsAt(ctx context.Context, addresses ...Address) ([]Row, error) {
	return v.mapReader().RowsAt(ctx, addresses...)
}

func (v *View) mapReader() *Reader[Row] {
	return &Reader[Row]{view: v, binding: rowBinding{columns: v.mapColumns()}}
}

// mapColumns returns the columns as a Row or a Batch holds them.
func (v *View) mapColumns() columns {
	cs := slices.Clone(v.columns)
	if v.dataset.snapshot.linksUnresolved {
		for i := range cs {
			cs[i] = cs[i].stored()
		}
	}
	return cs
}

// stretch is consecutive rows of a split.
type stretch struct {
	split    string
	from, to int
}

// stretches returns the view's rows without regard to shards.
func (v *View) stretches() []stretch {
	var list []stretch
	for i, in := range v.instructions {
		if n := len(list); n == 0 || list[n-1].split != in.Split || list[n-1].to != v.firstRow[i] {
			list = append(list, stretch{in.Split, v.firstRow[i], v.firstRow[i]})
		}
		list[len(list)-1].to += in.Take
	}
	return list
}

// exactSpec returns a spec that selects the view's rows in every later version too.
func (v *View) exactSpec() string {
	var terms []string
	for _, s := range v.stretches() {
		terms = append(terms, fmt.Sprintf("%s[%d:%d]", s.split, s.from, s.to))
	}
	return strings.Join(terms, "+")
}

// splitRows is the part of a request that falls in one split.
type splitRows struct {
	split     string
	rows      []int
	positions []int // in the request
}

func (v *View) bySplit(indices []int) ([]splitRows, error) {
	var groups []splitRows
	for position, index := range indices {
		i, offset, err := v.find(index)
		if err != nil {
			return nil, err
		}
		name := v.instructions[i].Split
		g := slices.IndexFunc(groups, func(g splitRows) bool { return g.split == name })
		if g < 0 {
			rest := len(indices) - position
			g, groups = len(groups), append(groups, splitRows{name, make([]int, 0, rest), make([]int, 0, rest)})
		}
		groups[g].rows = append(groups[g].rows, v.firstRow[i]+offset)
		groups[g].positions = append(groups[g].positions, position)
	}
	return groups, nil
}

// readStored returns one stack for each column, with links as they are stored.
func (v *View) readStored(ctx context.Context, cs columns, indices []int) ([]Stack, error) {
	stacks := make([]Stack, len(cs))
	return stacks, v.dataset.reads(ctx, func(ctx context.Context) error {
		groups, err := v.bySplit(indices)
		if err != nil || len(groups) == 0 {
			return err
		}
		s := v.dataset.snapshot
		return each(ctx, s.crew, len(cs), func(ctx context.Context, i int) (err error) {
			if len(groups) == 1 {
				stacks[i], err = s.read(ctx, groups[0].split, cs[i], groups[0].rows)
				return err
			}
			samples := make([]dtype.Buffer, len(indices))
			for _, g := range groups {
				stack, err := s.read(ctx, g.split, cs[i], g.rows)
				if err != nil {
					return err
				}
				for j, position := range g.positions {
					samples[position] = stack.Sample(j)
				}
			}
			stacks[i], err = stackOf(samples, cs[i].stored().IsRagged())
			return err
		})
	})
}

// resolve replaces the stacks of links with what the links point to.
func (v *View) resolve(ctx context.Context, cs columns, stacks []Stack) error {
	return v.dataset.reads(ctx, func(ctx context.Context) error {
		for i, c := range cs {
			if !c.Link || stacks[i].Len() == 0 {
				continue
			}
			samples, err := v.dataset.links.resolve(ctx, stacks[i])
			if err == nil {
				stacks[i], err = stackOf(samples, true)
			}
			if err != nil {
				return fmt.Errorf("column %q: %w", c.Name, err)
			}
		}
		return nil
	})
}
