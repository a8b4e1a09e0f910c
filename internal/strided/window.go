package strided

// Windowing says how to group a plan's runs into ranges of the chunk.
type Windowing struct {
	// Max bounds a window that holds several runs.
	Max int
	// Gap is the most that is worth reading and throwing away between two runs.
	Gap int
	// Direct is the length from which a run is a window by itself, so that it can be
	// read straight into the result.
	Direct int
}

// Windows cuts the plan into ranges of the chunk. It visits each with the plan that
// scatters it, whose chunk offsets count from the range's start and which is valid
// during the call only. It stops at the first error.
func (p *Plan) Windows(w Windowing, visit func(offset, length int, part *Plan) error) error {
	// Loops from whole on fit in a window together, which is then size long.
	whole, size := len(p.loops), p.run
	for ; whole > 0 && p.run < w.Direct; whole-- {
		l := &p.loops[whole-1]
		if l.group(0, size, w, false) < l.count {
			break
		}
		size += l.reach()
	}
	if whole == 0 {
		offset := p.chunk
		p.chunk = 0
		err := visit(offset, size, p)
		p.chunk = offset
		return err
	}

	// The next loop out is taken several turns at a time.
	cut := p.loops[whole-1]
	defer func(saved Plan) { *p, saved.loops[whole-1] = saved, cut }(*p)
	outer, inner := p.loops[:whole-1], p.loops[whole-1:]
	var err error
	walk(outer, pair{p.chunk, p.result}, func(base pair) {
		for from, to := 0, 0; from < cut.count && err == nil; from = to {
			to = cut.group(from, size, w, p.run >= w.Direct)
			start := cut.at(from)
			p.chunk, p.result, p.loops = 0, base.result+start.result, inner
			switch {
			case to-from == 1:
				p.loops = inner[1:]
			case cut.listed != nil:
				inner[0].count, inner[0].listed = to-from, cut.listed[from:to]
				p.chunk, p.result = -start.chunk, base.result
			default:
				inner[0].count = to - from
			}
			err = visit(base.chunk+start.chunk, cut.at(to-1).chunk-start.chunk+size, p)
		}
	})
	return err
}

// group returns the end of the turns that share a window with turn from, when
// each turn takes size units.
func (l *loop) group(from, size int, w Windowing, alone bool) int {
	if alone {
		return from + 1
	}
	if l.listed == nil {
		if l.chunk-size > w.Gap {
			return from + 1
		}
		return min(l.count, from+1+max(w.Max-size, 0)/l.chunk)
	}
	to := from + 1
	for to < l.count && l.listed[to].chunk-l.listed[to-1].chunk-size <= w.Gap &&
		l.listed[to].chunk-l.listed[from].chunk+size <= w.Max {
		to++
	}
	return to
}
