package main

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

func newStatsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stats URL",
		Short: "Print an array's minimum, maximum, mean and NaN count",
		Long: `Print the minimum, maximum, mean and standard deviation of an array of real numbers,
in one pass and bounded memory. NaN is counted and left out. Without --decode the fill
value counts, no attribute scales the values, and a note says if they are packed. For
times, there is the minimum, the maximum and the count of NaT.

` + selHelp,
		Example: `  gozarr stats era5.zarr/t2m
  gozarr stats era5.zarr/t2m --select=-1 --json
  gozarr stats era5.zarr/t2m --decode --sel time=2024-02 --sel lat=35..70 --sel lon=-10..40`,
		Args: exactArgs("URL"),
	}
	sel := newViewFlags(cmd, "the part to summarise")
	masking := cmd.Flags().Bool("mask", false, "leave out _FillValue, missing_value and a non-zero v2 fill value")
	asJSON := jsonFlag(cmd)
	cmd.RunE = onStore(func(ctx context.Context, st *blobstore.Store) error {
		view, err := sel.open(ctx, st)
		if err != nil {
			return err
		}
		defer view.close()
		bar := a.startProgress("reading", view.bytes(), progress.Bytes)
		markers := inspect.NoDataValues(view.array.Metadata())
		opts := []inspect.Option{inspect.WithProgress(bar.Report)}
		if *masking {
			opts = append(opts, inspect.WithMask(markers...))
		}
		summarize := storedStats
		if sel.decode {
			summarize = a.decodedStats
		}
		s, err := summarize(ctx, view, opts)
		if bar.Close(); err != nil {
			return err
		}
		if *asJSON {
			err = a.printJSON(s)
		} else {
			a.printFields(s.fields(*masking)...)
		}
		switch {
		case s.Packing != nil:
			a.notef("the values are packed, with scale_factor %v and add_offset %v; --decode gives physical values", s.ScaleFactor, s.AddOffset)
		case s.flipsSign:
			a.notef("_Unsigned says that the values are not %s; --decode reads them as they are meant", view.array.Type())
		}
		if !*asJSON && !sel.decode && (slices.Contains(markers, s.Min.Value) || slices.Contains(markers, s.Max.Value)) {
			a.notef("an extreme is the array's marker for missing data; --mask leaves those out")
		}
		return err
	})
	return cmd
}

// statsReport is what stats prints.
type statsReport struct {
	Count    int64     `json:"count"`
	NaN      int64     `json:"nan_count"`
	Infinite int64     `json:"inf_count"`
	Masked   int64     `json:"masked_count"`
	Min      statistic `json:"min"`
	Max      statistic `json:"max"`
	Mean     statistic `json:"mean"`
	Std      statistic `json:"std"`
	// Units and Calendar are those of decoded values.
	Units    string `json:"units,omitempty"`
	Calendar string `json:"calendar,omitempty"`
	*Packing

	nanName   string // "NaN", "NaT", or "" for a type that has neither
	flipsSign bool
}

// Packing says how the stored values of a report stand for physical ones.
type Packing struct {
	Packed      bool    `json:"packed"`
	ScaleFactor float64 `json:"scale_factor"`
	AddOffset   float64 `json:"add_offset"`
}

// A statistic is a value, a decoded time as text, or neither.
type statistic struct {
	dtype.Value
	text string
}

func (s statistic) String() string {
	if s.Type().Known() {
		return s.Value.String()
	}
	return s.text
}

func (s statistic) MarshalJSON() ([]byte, error) {
	if s.text != "" {
		return json.Marshal(s.text)
	}
	return render.ValueJSON(s.Value), nil
}

func newStatsReport(s inspect.Stats, t dtype.Type) statsReport {
	r := statsReport{Count: s.Count, NaN: s.NaN, Infinite: s.Infinite, Masked: s.Masked, Min: statistic{Value: s.Min}, Max: statistic{Value: s.Max}}
	if !math.IsNaN(s.Mean) || s.Infinite > 0 { // There are numbers to take moments of.
		both := dtype.Buffer{Type: dtype.Float64, Bytes: unsafecast.Bytes([]float64{s.Mean, s.Std})}
		r.Mean.Value, r.Std.Value = both.At(0), both.At(1)
	}
	if t.Kind() == dtype.KindFloat {
		r.nanName = "NaN"
	} else if numeric.IsTime(t) {
		r.nanName = "NaT"
	}
	return r
}

func storedStats(ctx context.Context, v view, opts []inspect.Option) (statsReport, error) {
	s, err := inspect.Summarize(ctx, v.array, v.selectors, opts...)
	r := newStatsReport(s, v.array.Type())
	// Attributes that make no sense do not keep anyone from the stored values.
	if e, bad := cf.FromArray(v.array).Encoding(); bad == nil {
		if r.flipsSign = e.FlipSign; e.Packed() {
			r.Packing = &Packing{true, e.ScaleFactor, e.AddOffset}
			if _, scaled := v.array.Attributes().Raw("scale_factor"); !scaled {
				r.ScaleFactor = 1
			}
		}
	}
	return r, err
}

func (a *app) decodedStats(ctx context.Context, view view, opts []inspect.Option) (statsReport, error) {
	v := view.variable
	a.warnOfUndecoded(v)
	s, err := inspect.SummarizeDecoded(ctx, v, opts...)
	if err != nil {
		return statsReport{}, err
	}
	r := newStatsReport(s.Stats, v.DecodedType())
	switch v.Kind() {
	case cf.KindDate:
		r.nanName, r.Calendar = "NaT", v.Calendar().String()
		if !s.Earliest.IsZero() {
			r.Min.text, r.Max.text = s.Earliest.String(), s.Latest.String()
		}
	case cf.KindDuration:
		r.Min, r.Max = spellDuration(r.Min), spellDuration(r.Max)
	default:
		r.Units = v.Units()
		low, _ := dtype.As[float64](s.Min)
		high, _ := dtype.As[float64](s.Max)
		if mayRound(v) && max(-low, high) >= exactIntegers {
			a.notef("warning: %s", roundingWarning(v))
		}
	}
	return r, nil
}

// spellDuration spells a timedelta64 as cat does, if Go's durations hold it.
func spellDuration(s statistic) statistic {
	if d, err := dtype.As[time.Duration](s.Value); err == nil {
		return statistic{text: d.String()}
	}
	return s
}

func (r statsReport) fields(masking bool) [][2]string {
	fields := [][2]string{{"Count", humanize.Comma(r.Count)}}
	if r.nanName != "" {
		fields = append(fields, [2]string{r.nanName, humanize.Comma(r.NaN)})
	}
	if r.Infinite > 0 {
		fields = append(fields, [2]string{"Infinite", humanize.Comma(r.Infinite)})
	}
	if masking {
		fields = append(fields, [2]string{"Masked", humanize.Comma(r.Masked)})
	}
	return append(fields, [][2]string{
		{"Min", r.Min.String()}, {"Max", r.Max.String()}, {"Mean", r.Mean.String()}, {"Std", r.Std.String()},
		{"Units", r.Units}, {"Calendar", r.Calendar},
	}...)
}
