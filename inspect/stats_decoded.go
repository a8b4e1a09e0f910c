package inspect

import (
	"context"
	"math"

	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
)

// DecodedStats summarises the physical values of a variable. Missing values count as NaN.
type DecodedStats struct {
	// Stats has Min and Max in [cf.Variable.DecodedType]. For dates they are the zero Value.
	Stats
	// Earliest and Latest are the extremes of dates. They are the zero Date if there is none.
	Earliest, Latest cf.Date
}

// SummarizeDecoded is [Summarize] for the decoded values of a variable, or of a selection of one.
// [WithMask] names stored values.
func SummarizeDecoded(ctx context.Context, v *cf.Variable, opts ...Option) (DecodedStats, error) {
	if _, err := v.Encoding(); err != nil {
		return DecodedStats{}, err
	}
	dates := &dateSummary{ctx: ctx, variable: v}
	stats, err := summarizeWith(ctx, v.Array(), v.Indices(), applyOptions(opts), func(dtype.Type) (summary, error) {
		if v.Kind() == cf.KindDate {
			return dates, nil
		}
		numbers, err := newSummary(v.DecodedType())
		return decodedSummary{ctx, v, numbers}, err
	})
	if err != nil {
		return DecodedStats{}, err
	}
	return DecodedStats{stats, dates.earliest, dates.latest}, nil
}

// decodeLength values are decoded at a time, since a decoded tile may be many times the size of a stored one.
const decodeLength = 16 * blockLength

// decodedSummary decodes stored values on their way to another summary.
type decodedSummary struct {
	ctx      context.Context
	variable *cf.Variable
	numbers  summary
}

func (s decodedSummary) add(stored dtype.Buffer) error {
	for from := 0; from < stored.Len(); from += decodeLength {
		decoded, err := cf.DecodeBuffer(s.ctx, s.variable, stored.Slice(from, min(from+decodeLength, stored.Len())))
		if err == nil {
			err = s.numbers.add(decoded)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s decodedSummary) repeat(one dtype.Buffer, n int) error {
	decoded, err := cf.DecodeBuffer(s.ctx, s.variable, one)
	if err != nil {
		return err
	}
	return s.numbers.repeat(decoded, n)
}

func (s decodedSummary) result(dtype.Type) (Stats, error) {
	return s.numbers.result(s.variable.DecodedType())
}

// dateSummary finds the extremes of dates in any calendar.
type dateSummary struct {
	ctx              context.Context
	variable         *cf.Variable
	count, missing   int64
	earliest, latest cf.Date
	block            [blockLength]cf.Date
}

func (s *dateSummary) add(stored dtype.Buffer) error {
	for from := 0; from < stored.Len(); from += len(s.block) {
		dates := s.block[:min(len(s.block), stored.Len()-from)]
		if err := cf.Decode(s.ctx, s.variable, dates, stored.Slice(from, from+len(dates))); err != nil {
			return err
		}
		for _, date := range dates {
			s.tally(date, 1)
		}
	}
	return nil
}

func (s *dateSummary) repeat(one dtype.Buffer, n int) error {
	err := cf.Decode(s.ctx, s.variable, s.block[:1], one)
	s.tally(s.block[0], int64(n))
	return err
}

func (s *dateSummary) tally(date cf.Date, n int64) {
	s.count += n
	if date.IsZero() {
		s.missing += n
		return
	}
	if s.earliest.IsZero() || date.Compare(s.earliest) < 0 {
		s.earliest = date
	}
	if date.Compare(s.latest) > 0 {
		s.latest = date
	}
}

func (s *dateSummary) result(dtype.Type) (Stats, error) {
	return Stats{Count: s.count, NaN: s.missing, Mean: math.NaN(), Std: math.NaN()}, nil
}
