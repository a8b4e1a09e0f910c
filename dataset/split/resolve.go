package split

import (
	"fmt"
	"math"

	"github.com/gozarr/gozarr"
)

// maxParts keeps a mistyped count from exhausting memory.
const maxParts = 1 << 24

// Instruction says to read Take rows of a shard, after skipping Skip of them. Shards
// count from 0, empty ones included. Take is at least 1.
type Instruction struct {
	Split             string
	Shard, Skip, Take int
}

// Resolve returns the rows that spec selects, in order. A spec may select nothing.
// A bad spec is a [*SpecError].
func Resolve(spec string, splits []Info) ([]Instruction, error) {
	spans, err := resolve(spec, splits)
	if err != nil {
		return nil, err
	}
	var instructions []Instruction
	for _, s := range spans {
		instructions = s.appendTo(instructions)
	}
	return instructions, nil
}

// Even divides the rows of spec into n parts. Each term is divided by itself, into
// consecutive pieces of which the first ones may have one more row, and part i is
// piece i of every term. With dropRemainder a term's pieces are equal and its last
// rows, fewer than n, go unused.
func Even(spec string, splits []Info, n int, dropRemainder bool) ([][]Instruction, error) {
	if n < 1 {
		return nil, fmt.Errorf("divide %q into %d parts: %w: there must be at least one", spec, n, gozarr.ErrInvalid)
	}
	if n > maxParts {
		return nil, fmt.Errorf("divide %q into %d parts: %w: the limit is %d", spec, n, gozarr.ErrTooLarge, maxParts)
	}
	spans, err := resolve(spec, splits)
	if err != nil {
		return nil, err
	}
	parts := make([][]Instruction, n)
	for _, s := range spans {
		each, longer := (s.to-s.from)/n, (s.to-s.from)%n
		piece := span{split: s.split, to: s.from}
		for i := range parts {
			piece.from, piece.to = piece.to, piece.to+each
			if i < longer && !dropRemainder {
				piece.to++
			}
			parts[i] = piece.appendTo(parts[i])
		}
	}
	return parts, nil
}

// Warnings describes the places where a valid spec is unlikely to mean what was
// intended: a negative percentage that rounds to no rows stands for the start of the
// split, not its end, so "train[-1%:]" of 33 rows is all of them. A bad spec has no
// warnings.
func Warnings(spec string, splits []Info) []string {
	spans, _ := resolve(spec, splits)
	var warnings []string
	for _, s := range spans {
		for _, b := range []bound{s.term.from, s.term.to} {
			n := s.split.Rows()
			if s.term.unit == percent && b.float() < 0 && n > 0 && percentOf(b.float(), n) == 0 {
				warnings = append(warnings, fmt.Sprintf("%s%% of the %d rows of %q rounds to 0, which means the start of the split and not its end",
					b.number, n, s.split.Name))
			}
		}
	}
	return warnings
}

// span is the rows [from, to) of a split, and the term that selected them.
type span struct {
	split    Info
	from, to int
	term     term
}

func (s span) appendTo(instructions []Instruction) []Instruction {
	start := 0
	for shard, length := range s.split.ShardLengths {
		if start >= s.to {
			break
		}
		if from, to := max(s.from, start), min(s.to, start+length); from < to {
			instructions = append(instructions, Instruction{Split: s.split.Name, Shard: shard, Skip: from - start, Take: to - from})
		}
		start += length
	}
	return instructions
}

func resolve(spec string, splits []Info) ([]span, error) {
	terms, err := parse(spec)
	if err != nil {
		return nil, err
	}
	if err := Validate(splits); err != nil {
		return nil, err
	}
	var spans []span
	for _, t := range terms {
		if t.name == all {
			for _, s := range splits {
				spans = append(spans, span{split: s, to: s.Rows()})
			}
			continue
		}
		info, ok := find(splits, t.name)
		if !ok {
			return nil, specError(spec, t.offset, unknownSplit, "unknown split %q; the splits are %s", t.name, names(splits))
		}
		s, err := t.span(spec, info)
		if err != nil {
			return nil, err
		}
		spans = append(spans, s)
	}
	return spans, nil
}

func (t term) span(spec string, info Info) (span, error) {
	s := span{split: info, to: info.Rows(), term: t}
	var err error
	if t.from.given() {
		if s.from, err = t.row(spec, t.from, info); err != nil {
			return s, err
		}
	}
	if t.to.given() {
		if s.to, err = t.row(spec, t.to, info); err != nil {
			return s, err
		}
	}
	if t.single {
		s.to = s.from
		if i := fromEnd(t.from.integer(), len(info.ShardLengths)); 0 <= i && i < len(info.ShardLengths) {
			s.to += info.ShardLengths[i]
		}
	}
	s.to = max(s.from, s.to)
	return s, nil
}

// row returns the row that a bound stands for.
func (t term) row(spec string, b bound, info Info) (int, error) {
	n := info.Rows()
	switch t.unit {
	case shards:
		count := len(info.ShardLengths)
		return sum(info.ShardLengths[:min(max(fromEnd(b.integer(), count), 0), count)]), nil
	case percent:
		return fromEnd(percentOf(b.float(), n), n), nil
	default:
		if i := b.integer(); -n <= i && i <= n {
			return fromEnd(i, n), nil
		}
		return 0, specError(spec, b.offset, rowOutOfRange, "row %s is out of range: split %q has %d rows", b.number, info.Name, n)
	}
}

// percentOf keeps the arithmetic of TensorFlow Datasets, whose order of operations and
// rounding decide which side of a boundary a row falls on.
func percentOf(p float64, n int) int {
	count := math.RoundToEven(p * float64(n) / 100)
	switch {
	case count >= float64(n): // past 2^53 rows, float64(n) may be above n
		return n
	case count <= -float64(n):
		return -n
	}
	return int(count)
}

func fromEnd(i, length int) int {
	if i < 0 {
		return i + length
	}
	return i
}
