package xarray

import (
	"math"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/numeric"
)

// Hides reports whether xarray keeps an attribute of a v2 array from its user, as one of netCDF's
// own. It shows the same attribute of a v3 array.
func Hides(attribute string) bool { return strings.HasPrefix(strings.ToLower(attribute), "_nc") }

// A Variable has what decides which cells of an array xarray takes for missing.
type Variable struct {
	Format int
	Type   dtype.Type
	// Fill is the zero Value if the fill value is null. Only in v2 is it a mask, and there it
	// overrides the attribute _FillValue.
	Fill dtype.Value
	// FillValue and MissingValue are the attributes, or nil.
	FillValue, MissingValue jsondoc.Value
}

// Masked returns the values that xarray turns into NaN, in sorted order and spelled alike for both
// versions. NaN is not among them, since masking it changes nothing. For an array of times they
// are the marks that xarray shows as attributes, and does not apply.
func (v Variable) Masked() []string {
	masks := slices.DeleteFunc(append(v.primary(), v.spellAll(v.MissingValue)...), func(spelled string) bool {
		return isNaN(spelled) || v.Type.Numeric() && spelled[0] == '"' // No number equals a text.
	})
	slices.Sort(masks)
	return slices.Compact(masks)
}

// Conflict returns the two marks of missing data if they disagree, which makes xarray refuse to
// save the variable. It cannot compare two texts at all.
func (v Variable) Conflict() (fillValue, missingValue string, found bool) {
	for _, first := range v.primary() {
		for _, second := range v.spellAll(v.MissingValue) {
			if !numeric.IsTime(v.Type) && (!v.Type.Numeric() || !nearlyEqual(first, second)) {
				return first, second, true
			}
		}
	}
	return "", "", false
}

// primary returns what xarray has as the variable's _FillValue.
func (v Variable) primary() []string {
	switch {
	case v.Format == 2 && v.Fill.Type() != dtype.Type{}:
		return []string{spell(v.Fill)}
	case v.Format == 3 && ExactMask(v.FillValue, v.Type).Type() != dtype.Type{}: // Only here does it decode base64.
		return []string{spell(ExactMask(v.FillValue, v.Type))}
	}
	return v.spellAll(v.FillValue)
}

// spellAll spells an attribute's value, or each value of a list.
func (v Variable) spellAll(attribute jsondoc.Value) (spelled []string) {
	values, isList := attribute.List()
	if !isList && !attribute.IsNull() {
		values = []jsondoc.Value{attribute}
	}
	for _, value := range values {
		text, isText := value.Text()
		switch mask := ExactMask(value, v.Type); {
		case mask.Type() != dtype.Type{} && (!isText || IsNaN(mask)):
			spelled = append(spelled, spell(mask))
		case isText && IsText(v.Type):
			spelled = append(spelled, string(jsondoc.Text(text)))
		case !v.Type.Numeric() || !isNaN(string(value)): // xarray drops a NaN on integers.
			spelled = append(spelled, value.String())
		}
	}
	return spelled
}

func spell(mask dtype.Value) string {
	switch t := mask.Type(); {
	case t.Numeric():
		return string(EncodeMask(mask, 2))
	case IsText(t):
		return string(EncodeText(mask))
	case t.Kind() == dtype.KindFixedBytes || t == dtype.Bytes:
		// No attribute equals bytes, so the spelling differs from that of any JSON value.
		return "b" + jsondoc.Text(strings.TrimRight(string(mask.Bytes()), "\x00")).String()
	}
	return mask.String()
}

func isNaN(spelled string) bool {
	isPair := strings.HasPrefix(spelled, "[")
	return spelled == "NaN" || isPair && strings.Contains(spelled, "NaN")
}

// nearlyEqual compares two numbers with the tolerances of NumPy's isclose, as xarray does.
func nearlyEqual(first, second string) bool {
	var a, b float64
	if first == second || jsondoc.Value(first).Unmarshal(&a) != nil || jsondoc.Value(second).Unmarshal(&b) != nil {
		return first == second
	}
	return !math.IsInf(b, 0) && math.Abs(a-b) <= 1e-8+1e-5*math.Abs(b)
}

// IsNaN reports whether a number is NaN, or has a part that is.
func IsNaN(mask dtype.Value) bool { return isNaN(string(EncodeMask(mask, 2))) }

// IsText reports whether a type holds Unicode text, which an attribute can mask.
func IsText(t dtype.Type) bool { return t == dtype.String || t.Kind() == dtype.KindFixedString }

// EncodeText spells a text as the attribute missing_value. It is nil if the text is not Unicode.
func EncodeText(mask dtype.Value) jsondoc.Value {
	raw, err := mask.FillJSON(3, dtype.LittleEndian)
	var text string
	if err != nil || jsondoc.Value(raw).Unmarshal(&text) != nil {
		return nil
	}
	return jsondoc.Text(text)
}

// ExactMask is [DecodeMask], but gives a float in 64 bits whatever the array's type is. That is
// how xarray compares it with the cells, so 1e20 masks no float32.
func ExactMask(v jsondoc.Value, t dtype.Type) dtype.Value {
	switch {
	case !t.Numeric():
		return dtype.Value{}
	case t.Kind() == dtype.KindFloat:
		t = dtype.Float64
	case t.Kind() == dtype.KindComplex:
		t = dtype.Complex128
	}
	return DecodeMask(v, t)
}
