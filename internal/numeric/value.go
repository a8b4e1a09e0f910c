package numeric

import "github.com/gozarr/gozarr/dtype"

// ValueAs returns a number in another type, or the zero Value if it is no number or does not fit.
func ValueAs(v dtype.Value, t dtype.Type) dtype.Value {
	dst := dtype.NewBuffer(t, []int{1})
	if !v.Type().Numeric() || dtype.Convert(dst, dtype.Buffer{Type: v.Type(), Shape: []int{1}, Bytes: v.Bytes()}) != nil {
		return dtype.Value{}
	}
	return dst.At(0)
}
