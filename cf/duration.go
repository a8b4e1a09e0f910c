package cf

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
)

// stepNamed returns the length of a unit from nanoseconds to days, such as "hours", or else 0.
func stepNamed(name string) time.Duration {
	if step, found := findStep(strings.TrimSpace(name)); found && step.length <= dayStep {
		return step.length
	}
	return 0
}

var durationPart = regexp.MustCompile(`^(\d{1,20}(?:\.\d{1,20})?) *([a-zµ]+) *`)

// parseDuration reads what [time.ParseDuration] does, and also days and longer names: "1d12h", "6 hours".
func parseDuration(text string) (time.Duration, bool) {
	rest, negative := strings.CutPrefix(strings.ToLower(text), "-")
	total := new(big.Rat)
	for first := true; first || rest != ""; first = false {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, false
		}
		step := stepNamed(strings.Replace(part[2], "µ", "u", 1))
		if part[2] == "m" {
			step = time.Minute
		}
		if step == 0 {
			return 0, false
		}
		count, _ := new(big.Rat).SetString(part[1])
		total.Add(total, count.Mul(count, big.NewRat(int64(step), 1)))
		rest = rest[len(part[0]):]
	}
	if negative {
		total.Neg(total)
	}
	return time.Duration(total.Num().Int64()), total.IsInt() && total.Num().IsInt64()
}

// durationOfInt returns so many steps. The smallest int64 is missing.
func durationOfInt(n int64, step time.Duration) (time.Duration, error) {
	if n == math.MinInt64 {
		return dtype.NaTDuration, nil
	}
	if max(n, -n) > math.MaxInt64/int64(step) {
		return durationOfFloat(math.Copysign(math.Inf(1), float64(n)), step)
	}
	return time.Duration(n) * step, nil
}

// durationOfFloat cuts to the nanosecond, as xarray does. NaN is missing.
func durationOfFloat(x float64, step time.Duration) (time.Duration, error) {
	if math.IsNaN(x) {
		return dtype.NaTDuration, nil
	}
	nanos := x * float64(step)
	if math.Abs(nanos) >= 1<<63 {
		return 0, fmt.Errorf("%w: a duration is longer than the 292 years that Go's hold", gozarr.ErrType)
	}
	return time.Duration(nanos), nil
}
