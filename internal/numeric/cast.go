package numeric

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
)

func isText(t dtype.Type) bool {
	return t.Kind() == dtype.KindFixedString || t.Kind() == dtype.KindFixedBytes
}

// CanCast reports whether [Cast] takes the two types, in either direction.
func CanCast(a, b dtype.Type) bool {
	switch {
	case IsTime(a) && IsTime(b):
		return a.Kind() == b.Kind()
	case IsTime(a) || IsTime(b):
		return IsReal(a) || IsReal(b)
	}
	return a == b || a.Numeric() && b.Numeric() || isText(a) && isText(b)
}

// Cast converts as NumPy's astype does: integers wrap, floats overflow to infinity and
// lose their fraction, and complex numbers lose their imaginary part. It gives ErrType
// where NumPy's result is undefined, as for a float outside an integer's range, and
// where NumPy would cut text or a time.
func Cast(dst, src dtype.Buffer) error {
	switch to, from := dst.Type, src.Type; {
	case to == from:
	case isText(to):
		return castThrough(dst, src, func(text string) error {
			if to.Kind() != from.Kind() && strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
				return fmt.Errorf("%w: %q is not ASCII", gozarr.ErrType, text)
			}
			return nil
		})
	case to.Kind() == dtype.KindDateTime && IsTime(from):
		return castThrough(dst, src, func(time.Time) error { return nil })
	case to.Kind() == dtype.KindTimeDelta && IsTime(from):
		return castThrough(dst, src, func(time.Duration) error { return nil })
	case IsTime(from):
		src.Type = dtype.Int64
	case to.Kind() == dtype.KindComplex && from.Kind() == dtype.KindComplex:
		dst, src = Parts(dst), Parts(src)
	}
	// Convert agrees with NumPy on everything that it accepts.
	err := dtype.Convert(dst, src)
	switch to, from := dst.Type, src.Type; {
	case err == nil || to.Kind() == dtype.KindComplex:
		return err
	case from.Kind() == dtype.KindComplex:
		reals := dtype.NewBuffer(from.Elem(), []int{src.Len()})
		for i, size := 0, from.Elem().Size(); i < src.Len(); i++ {
			Store(reals.Bytes, size, i, Load(src.Bytes, size, 2*i))
		}
		return Cast(dst, reals)
	case from.Kind() == dtype.KindFloat || to.Kind() == dtype.KindFloat || to == dtype.Bool:
		return MapFloats(dst, src, func([]float64, int) {})
	default:
		in, out, inSize, outSize := RangeOf(from), RangeOf(to), from.Size(), to.Size()
		for i := range src.Len() {
			Store(dst.Bytes, outSize, i, out.Extend(in.Extend(Load(src.Bytes, inSize, i))))
		}
		return nil
	}
}

// castThrough casts by way of a Go type that binds to both data types.
func castThrough[T any](dst, src dtype.Buffer, check func(T) error) error {
	from, err := dtype.Bind[T](src.Type)
	if err != nil {
		return err
	}
	to, err := dtype.Bind[T](dst.Type)
	if err != nil {
		return err
	}
	values := make([]T, src.Len())
	if err := from.Decode(values, src); err != nil {
		return err
	}
	for _, v := range values {
		if err := check(v); err != nil {
			return err
		}
	}
	return to.Encode(dst, values)
}
