package jsondoc

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Value is valid JSON without spaces, in which NaN and Infinity may be bare. It
// comes from this package or from a literal, and is never changed. A nil Value
// stands for a member that is not there.
type Value []byte

// Null is JSON's null.
var Null = Value("null")

// IsNull reports whether v is null or not there.
func (v Value) IsNull() bool { return len(v) == 0 || v[0] == 'n' }

// IsEmpty reports whether v is one of the ways in which writers spell "nothing".
func (v Value) IsEmpty() bool { return v.IsNull() || string(v) == "[]" || string(v) == "{}" }

// String gives the start of v, for messages.
func (v Value) String() string {
	const most = 60
	switch {
	case len(v) == 0:
		return "nothing"
	case len(v) > most:
		return strings.ToValidUTF8(string(v[:most]), "") + "..."
	}
	return string(v)
}

// Raw returns a copy of v.
func (v Value) Raw() json.RawMessage { return bytes.Clone(v) }

// Text returns the content of a string.
func (v Value) Text() (string, bool) {
	if len(v) == 0 || v[0] != '"' {
		return "", false
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1]), true
	}
	var s string
	err := json.Unmarshal(v, &s)
	return s, err == nil
}

// Int returns a whole number, also one spelled 3.0 or 1e3 where a float is exact.
func (v Value) Int() (int, bool) {
	if n, err := strconv.Atoi(string(v)); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(string(v), 64)
	if err != nil || f != math.Trunc(f) || math.Abs(f) >= 1<<53 {
		return 0, false
	}
	return int(f), true
}

// Len counts the elements of an array without allocating, and is 0 for anything else.
func (v Value) Len() (n int) {
	for at := 1; at < len(v)-1 && v[0] == '['; at = v.endOfValue(at) + 1 {
		n++
	}
	return n
}

// List returns the elements of an array.
func (v Value) List() ([]Value, bool) {
	if len(v) == 0 || v[0] != '[' {
		return nil, false
	}
	var items []Value
	for at := 1; at < len(v)-1; {
		end := v.endOfValue(at)
		items = append(items, v[at:end:end])
		at = end + 1
	}
	return items, true
}

// Object returns the members of an object. Of two with one name the last counts,
// as it does for the JSON readers of Python, JavaScript and C++.
func (v Value) Object() (Object, bool) {
	var o Object
	if len(v) == 0 || v[0] != '{' {
		return o, false
	}
	for at := 1; at < len(v)-1; {
		colon := v.endOfString(at)
		end := v.endOfValue(colon + 1)
		name, _ := v[at:colon].Text()
		o.set(member{name, v[at:colon:colon], v[colon+1 : end : end]})
		at = end + 1
	}
	return o, true
}

func (v Value) endOfString(at int) int {
	for at++; v[at] != '"'; at++ {
		if v[at] == '\\' {
			at++
		}
	}
	return at + 1
}

func (v Value) endOfValue(at int) int {
	for depth := 0; at < len(v); at++ {
		switch v[at] {
		case '"':
			at = v.endOfString(at) - 1
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth < 0 {
				return at
			}
		case ',':
			if depth == 0 {
				return at
			}
		}
	}
	return at
}

// Strict returns v with NaN and the infinities in quotes, which any reader accepts.
func (v Value) Strict() Value {
	if !bytes.ContainsAny(v, "NI") {
		return v
	}
	out := make(Value, 0, len(v)+8)
	for at := 0; at < len(v); {
		end := at + 1
		switch v[at] {
		case '"':
			end = v.endOfString(at)
		case 'N', 'I', '-':
			if end = v.endOfValue(at); slices.Contains(nonFinite, string(v[at:end])) {
				out, at = append(out, Text(string(v[at:end]))...), end
			}
		}
		out, at = append(out, v[at:end]...), end
	}
	return out
}

// Text makes a string.
func Text(s string) Value {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return Value(`"` + s + `"`)
	}
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // A string always encodes.
	return bytes.TrimSpace(b.Bytes())
}

// Int makes a number.
func Int(n int) Value { return strconv.AppendInt(nil, int64(n), 10) }

// List makes an array from what encode makes of each item.
func List[T any](items []T, encode func(T) Value) Value {
	out := Value("[")
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, encode(item)...)
	}
	return append(out, ']')
}

// Values makes an array.
func Values(items ...Value) Value { return List(items, func(v Value) Value { return v }) }

// Format lays v out for people, and refuses what [Parse] would. Arrays of scalars
// stay on one line, and so does whatever is nested deeper than levels.
func (v Value) Format(levels int) ([]byte, error) {
	out := make([]byte, 0, len(v)*3/2)
	var broken []bool // for each open container, whether its items get a line each
	newLine := func() {
		out = append(out, '\n')
		for range broken {
			out = append(out, "  "...)
		}
	}
	for at := 0; at < len(v); at++ {
		switch c := v[at]; c {
		case '"':
			end := v.endOfString(at)
			out, at = append(out, v[at:end]...), end-1
		case '{', '[':
			depth := len(broken)
			if depth == MaxDepth {
				return nil, errTooDeep
			}
			breaks := depth < levels && (depth == 0 || broken[depth-1]) &&
				(c == '{' && v[at+1] != '}' || c == '[' && v[at+1] == '{')
			if out, broken = append(out, c), append(broken, breaks); breaks {
				newLine()
			}
		case '}', ']':
			breaks := broken[len(broken)-1]
			if broken = broken[:len(broken)-1]; breaks {
				newLine()
			}
			out = append(out, c)
		case ',':
			if out = append(out, c); broken[len(broken)-1] {
				newLine()
			} else {
				out = append(out, ' ')
			}
		case ':':
			out = append(out, ": "...)
		default:
			out = append(out, c)
		}
	}
	out = append(out, '\n')
	return out, checkSize(len(out))
}
