package order

// Plan shares out what is left of an epoch's order among ranks, in steps: at each step
// every rank gets one batch, of at least one row and at most the batch size.
type Plan struct {
	left      []Span // positions in the order
	ranks     int
	batchSize int
	runs      bool
	used      int // how many of the positions are delivered
}

// NewPlan plans the delivery of the positions in left. With runs each rank gets one
// stretch of them, so that ranks read different blocks. Otherwise each step takes the
// next stretch, so that a step's rows do not depend on how they are divided.
func NewPlan(left []Span, ranks, batchSize int, dropRemainder, runs bool) Plan {
	p := Plan{left: left, ranks: ranks, batchSize: batchSize, runs: runs, used: total(left)}
	if dropRemainder || batchSize == 1 || p.used < ranks {
		p.used -= p.used % (ranks * batchSize)
	}
	return p
}

// Steps returns the number of batches that each rank gets.
func (p Plan) Steps() int {
	if p.used == 0 {
		return 0
	}
	return (p.used-1)/(p.ranks*p.batchSize) + 1
}

// Remainder returns the number of positions that no rank gets.
func (p Plan) Remainder() int { return total(p.left) - p.used }

// taken returns how many rows the first steps deliver, over all ranks. The step before
// the last holds rows back if the last would not have one for every rank.
func (p Plan) taken(steps int) int {
	if steps >= p.Steps() {
		return p.used
	}
	return min(steps*p.ranks*p.batchSize, p.used-p.ranks)
}

// dealt returns how many rows the first ranks have got after some steps. Rows are
// counted out to the ranks in turn, as cards are.
func (p Plan) dealt(steps, ranks int) int {
	taken := p.taken(steps)
	return taken/p.ranks*ranks + min(taken%p.ranks, ranks)
}

// got returns how many rows one rank has got after some steps.
func (p Plan) got(steps, rank int) int { return p.dealt(steps, rank+1) - p.dealt(steps, rank) }

// Size returns the number of rows in a rank's batch.
func (p Plan) Size(step, rank int) int { return p.got(step+1, rank) - p.got(step, rank) }

// Batch returns the positions of a rank's batch.
func (p Plan) Batch(step, rank int) []Span {
	from := p.taken(step) + p.dealt(step+1, rank) - p.dealt(step, rank)
	if p.runs {
		from = p.run(step, rank).From
	}
	return cut(p.left, Span{from, from + p.Size(step, rank)})
}

// Rest returns the positions of a rank's batches from a step on, in a plan with runs.
func (p Plan) Rest(step, rank int) []Span { return cut(p.left, p.run(step, rank)) }

func (p Plan) run(step, rank int) Span {
	return Span{p.dealt(p.Steps(), rank) + p.got(step, rank), p.dealt(p.Steps(), rank+1)}
}

// After returns the positions that are left once every rank has had some steps.
func (p Plan) After(steps int) []Span {
	if !p.runs {
		return cut(p.left, Span{p.taken(steps), total(p.left)})
	}
	keep := make([]Span, 0, p.ranks+1)
	for rank := range p.ranks {
		keep = append(keep, p.run(steps, rank))
	}
	return cut(p.left, append(keep, Span{p.used, total(p.left)})...)
}

// cut returns parts of the concatenation of spans. The parts must be in order.
func cut(spans []Span, parts ...Span) []Span {
	var result []Span
	next, start := 0, 0 // spans[next] begins at start in the concatenation
	for _, part := range parts {
		for part.From < part.To {
			s := spans[next]
			if part.From >= start+s.Len() {
				next, start = next+1, start+s.Len()
				continue
			}
			from := s.From + part.From - start
			n := min(part.Len(), s.To-from)
			result = append(result, Span{from, from + n})
			part.From += n
		}
	}
	return result
}

func total(spans []Span) int {
	n := 0
	for _, s := range spans {
		n += s.Len()
	}
	return n
}
