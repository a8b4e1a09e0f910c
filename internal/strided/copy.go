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

// Fill sets the planned elements of the result to one value.
func (p *Plan) Fill(result dtype.Buffer, value dtype.Value) {
	element := value.Bytes()
	if result.Items != nil {
		item := string(element)
		p.each(func(at pair) {
			for i := range p.run {
				result.Items[at.result+i] = item
			}
		})
		return
	}
	// A source that stays in the first-level cache.
	const patternBytes = 16 << 10
	var pattern []byte
	p.each(func(at pair) {
		run := result.Bytes[at.result:][:p.run]
		if pattern == nil {
			pattern = run[:min(len(run), max(patternBytes/len(element), 1)*len(element))]
			for n := copy(pattern, element); n < len(pattern); {
				n += copy(pattern[n:], pattern[:n])
			}
		}
		for len(run) > 0 {
			run = run[copy(run, pattern):]
		}
	})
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
}

// IsDistant reports whether a result is too large to stay in the processor's cache.
// Waiting for its memory then costs more than the copying.
func IsDistant(result dtype.Buffer) bool { return len(result.Bytes) >= 32<<20 }

func (p *Plan) move(m mover) {
	m.run = p.run
	if m.move(p.loops, pair{p.chunk, p.result}); m.distant {
		fence()
	}
}

func (m mover) move(loops []loop, base pair) {
	switch {
	case len(loops) == 0:
		m.row(base, loop{count: 1})
	case len(loops) == 1 && loops[0].listed == nil:
		m.row(base, loops[0])
	case transposes(loops, m.run):
		m.transpose(loops, base)
	default:
		for i := range loops[0].count {
			m.move(loops[1:], base.plus(loops[0].at(i)))
		}
	}
}

func (m mover) row(base pair, l loop) {
	dst, to, dstStride, src, from, srcStride := m.result, base.result, l.result, m.chunk, base.chunk, l.chunk
	if m.gather {
		dst, to, dstStride, src, from, srcStride = src, from, srcStride, dst, to, dstStride
	}
	if !m.distant || !m.copyDistant(dst, to, dstStride, src, from, srcStride, l.count) {
		copyRuns(dst, to, dstStride, src, from, srcStride, m.run, l.count)
	}
}

// copyRuns copies count runs. Element-sized runs get loops of their own, in which
// the compiler moves a register and calls nothing.
func copyRuns(dst []byte, to, dstStride int, src []byte, from, srcStride, run, count int) {
	switch run {
	case 1:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			dst[to] = src[from]
		}
	case 2:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			*(*[2]byte)(dst[to : to+2]) = [2]byte(src[from : from+2])
		}
	case 4:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			*(*[4]byte)(dst[to : to+4]) = [4]byte(src[from : from+4])
		}
	case 8:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			*(*[8]byte)(dst[to : to+8]) = [8]byte(src[from : from+8])
		}
	default:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			copy(dst[to:to+run], src[from:from+run])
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
