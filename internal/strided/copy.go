package strided

import "github.com/gozarr/gozarr/dtype"

// Scatter copies the planned elements from a chunk to the result.
func (p *Plan) Scatter(result, chunk dtype.Buffer) {
	if chunk.Items != nil {
		p.each(func(at pair) { copy(result.Items[at.result:], chunk.Items[at.chunk:][:p.run]) })
		return
	}
	p.move(mover{result: result.Bytes, chunk: chunk.Bytes, distant: IsDistant(result)})
}

// Gather copies the planned elements from the result to a chunk. Of repeated
// picks, the last wins.
func (p *Plan) Gather(chunk, result dtype.Buffer) {
	if chunk.Items != nil {
		p.each(func(at pair) { copy(chunk.Items[at.chunk:], result.Items[at.result:][:p.run]) })
		return
	}
	p.move(mover{result: result.Bytes, chunk: chunk.Bytes, distant: IsDistant(result), gather: true})
}

// each visits the start of every run.
func (p *Plan) each(visit func(pair)) { walk(p.loops, pair{p.chunk, p.result}, visit) }

func walk(loops []loop, base pair, visit func(pair)) {
	if len(loops) == 0 {
		visit(base)
		return
	}
	for i := range loops[0].count {
		walk(loops[1:], base.plus(loops[0].at(i)), visit)
	}
}

func (a pair) plus(b pair) pair { return pair{a.chunk + b.chunk, a.result + b.result} }

type mover struct {
	result, chunk []byte
	run           int
	gather        bool
	distant       bool
	repeat        bool // whether every run is a copy of the chunk's first
}

// IsDistant reports whether a result is too large to stay in the processor's cache.
// Waiting for its memory then costs more than the copying.
func IsDistant(result dtype.Buffer) bool { return len(result.Bytes) >= 32<<20 }

func (p *Plan) move(m mover) {
	m.run = p.run
	base := pair{p.chunk, p.result}
	if !m.transpose(p.loops, base) {
		// The chunk beside this one is likely to be next.
		m.move(p.loops, base, p.result+p.run)
	}
	if m.distant {
		fence()
	}
}

// move copies the runs of nested loops. next is the place in the result that will be
// used after them, which is only a hint for prefetching.
func (m *mover) move(loops []loop, base pair, next int) {
	switch {
	case len(loops) == 0:
		m.row(base, pair{}, 1, next)
	case len(loops) == 1 && loops[0].listed == nil:
		m.row(base, loops[0].at(1), loops[0].count, next)
	case len(loops) == 1 && m.run <= shortRun:
		m.listedRow(base, loops[0].listed)
	default:
		outer, last := &loops[0], loops[0].count-1
		for i := range last {
			m.move(loops[1:], base.plus(outer.at(i)), base.result+outer.at(i+1).result)
		}
		m.move(loops[1:], base.plus(outer.at(last)), next)
	}
}

// row copies count evenly spaced runs.
func (m *mover) row(base, stride pair, count, next int) {
	if m.repeat {
		base.chunk, stride.chunk = 0, 0
	}
	switch {
	case m.rowVector(base, stride, count, next):
	case m.gather:
		copyRuns(m.chunk, base.chunk, stride.chunk, m.result, base.result, stride.result, m.run, count)
	default:
		copyRuns(m.result, base.result, stride.result, m.chunk, base.chunk, stride.chunk, m.run, count)
	}
}

// listedRow copies a run for each of the offsets, in their order.
func (m *mover) listedRow(base pair, offsets []pair) {
	for _, offset := range offsets {
		at := base.plus(offset)
		if m.repeat {
			at.chunk = 0
		}
		dst, src := m.result[at.result:][:m.run], m.chunk[at.chunk:][:m.run]
		if m.gather {
			dst, src = src, dst
		}
		switch len(dst) {
		case 1:
			dst[0] = src[0]
		case 2:
			*(*[2]byte)(dst) = [2]byte(src)
		case 4:
			*(*[4]byte)(dst) = [4]byte(src)
		case 8:
			*(*[8]byte)(dst) = [8]byte(src)
		default:
			copy(dst, src)
		}
	}
}

// Unit returns the width of one element in a plan's units.
func Unit(t dtype.Type) int {
	if t.Variable() {
		return 1
	}
	return t.Size()
}
