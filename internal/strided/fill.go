package strided

import (
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
)

// patternBytes bounds the source of a fill, so that it stays in the first-level cache.
const patternBytes = 16 << 10

// Fill sets the planned elements of the result to one value.
func (p *Plan) Fill(result dtype.Buffer, value dtype.Value) {
	if result.Items == nil {
		p.fillBytes(result.Bytes, value.Bytes(), IsDistant(result))
		return
	}
	item := string(value.Bytes())
	p.each(func(at pair) {
		for i := range p.run {
			result.Items[at.result+i] = item
		}
	})
}

func (p *Plan) fillBytes(result, element []byte, distant bool) {
	if p.run == 0 {
		return
	}
	var space [6]loop
	plan := Plan{result: p.result, run: p.run, loops: append(space[:0], p.loops...)}
	plan.followResult()

	pattern := pool.Get(min(plan.run, max(patternBytes/len(element), 1)*len(element)))
	defer pool.Put(pattern)
	for n := copy(pattern, element); n < len(pattern); {
		n += copy(pattern[n:], pattern[:n])
	}
	if len(pattern) == plan.run {
		m := mover{result: result, chunk: pattern, run: plan.run, distant: distant, repeat: true}
		m.move(plan.loops, pair{result: plan.result}, plan.result+plan.run)
		if distant {
			fence()
		}
		return
	}
	plan.each(func(at pair) {
		for run := result[at.result:][:plan.run]; len(run) > 0; {
			run = run[copy(run, pattern):]
		}
	})
}

// followResult forgets the chunk's layout, which does not matter to a fill, so that the
// runs are as long as the result allows. A plan with a listed loop is left as it is.
func (p *Plan) followResult() {
	if slices.ContainsFunc(p.loops, func(l loop) bool { return l.listed != nil }) {
		return
	}
	for i := range p.loops {
		l := &p.loops[i]
		if l.result < 0 {
			p.result, l.result = p.result+(l.count-1)*l.result, -l.result
		}
		l.chunk = l.result
	}
	slices.SortFunc(p.loops, func(a, b loop) int { return b.result - a.result })
	p.fuse()
}
