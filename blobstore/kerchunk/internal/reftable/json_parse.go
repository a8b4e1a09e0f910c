package reftable

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// A jsonSet gathers the top-level members of a set. They come in any order, so the version is known
// only at the end.
type jsonSet struct {
	scanner
	version, templates, gen jsondoc.Value
	refs                    *Table // of version 1
	// top has the other members. They are the references of version 0, and version 1 ignores them.
	top    *Table
	topErr error
}

func parseJSON(ctx context.Context, r io.Reader) (t *Table, err error) {
	set := jsonSet{scanner: scanner{ctx: ctx, r: r}, top: newTable()}
	if err := set.members(set.readMember); err != nil {
		return nil, err
	}
	if err := set.end(); err != nil {
		return nil, err
	}
	version, isNumber := set.version.Int()
	switch {
	case set.version.IsNull() && set.refs == nil && set.gen == nil, isNumber && version == 0 && set.refs == nil:
		t, err = set.top, set.topErr
	case set.version.IsNull(), isNumber && version == 1:
		if set.refs == nil && set.gen == nil {
			return nil, Corrupt(`a set of version 1 needs "refs" or "gen"`)
		}
		t = cmp.Or(set.refs, newTable())
		err = expand(ctx, t, set.templates, set.gen)
	default:
		err = fmt.Errorf("%w: version %v of the reference format; 0 and 1 are known", gozarr.ErrUnsupported, set.version)
	}
	if err != nil {
		return nil, err
	}
	return t, t.finish()
}

func (set *jsonSet) readMember(name []byte) error {
	if string(name) == "refs" && set.peek() == '{' {
		set.refs = newTable()
		return set.members(func(key []byte) error {
			value, err := set.value()
			if err != nil {
				return err
			}
			return set.refs.addJSON(key, value)
		})
	}
	value, err := set.value()
	switch {
	case err != nil:
	case string(name) == "version":
		set.version, err = ParseDocument(value)
	case string(name) == "templates":
		set.templates, err = ParseDocument(value)
	case string(name) == "gen":
		set.gen, err = ParseDocument(value)
	case string(name) == "refs":
		err = Corrupt(`"refs" is not an object`)
	case set.topErr == nil:
		set.topErr = set.top.addJSON(name, value)
	}
	return err
}

// ParseDocument checks JSON, in which NaN may be bare.
func ParseDocument(text []byte) (jsondoc.Value, error) {
	v, err := jsondoc.Parse(text)
	if err != nil && !errors.Is(err, gozarr.ErrTooLarge) {
		err = fmt.Errorf("%w: %w", gozarr.ErrCorrupt, err)
	}
	return v, err
}

// addJSON adds a key with a value in any of the forms of the format.
func (t *Table) addJSON(key, value []byte) error {
	at, err := t.parseLocation(value)
	if err != nil {
		return fmt.Errorf("key %.100q: %w", key, err)
	}
	return t.add(key, at)
}

func (t *Table) parseLocation(value []byte) (location, error) {
	switch value[0] {
	case '[':
		return t.parseReference(value[1:])
	case '{':
		document, err := ParseDocument(value)
		return t.inline(document), err
	case '"':
		data, err := appendText(nil, value)
		if err == nil {
			data, err = DecodeInline(data)
		}
		return t.inline(data), err
	}
	return location{}, Corrupt("%.40q is not text, an object or a reference", value)
}

// DecodeInline decodes data that is marked as base64.
func DecodeInline(data []byte) ([]byte, error) {
	encoded, marked := bytes.CutPrefix(data, []byte("base64:"))
	if !marked {
		return data, nil
	}
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return nil, Corrupt("inline data: %v", err)
	}
	return data, nil
}

// parseReference reads what follows the bracket of [url] or [url, offset, length].
func (t *Table) parseReference(text []byte) (at location, err error) {
	malformed := func() error {
		return Corrupt("a reference must be [url] or [url, offset, length], with whole numbers from 0, and not %.100q", "["+string(text[:min(len(text), 100)]))
	}
	rest := trimSpace(text)
	if bytes.HasPrefix(rest, []byte("null")) {
		return at, fmt.Errorf("%w: a reference has null for its URL, so the set does not say which file it describes", gozarr.ErrUnsupported)
	}
	if rest[0] != '"' {
		return at, malformed()
	}
	n := stringLength(rest)
	if at.target, err = t.quotedTarget(rest[:n]); err != nil {
		return at, err
	}
	if rest = trimSpace(rest[n:]); string(rest) == "]" {
		at.length = -1
		return at, nil
	}
	at.offset, rest = cutNumber(rest)
	at.length, rest = cutNumber(rest)
	if string(rest) != "]" || !ValidRange(at.offset, at.length) {
		return at, malformed()
	}
	return at, nil
}

// ValidRange reports whether a file could have a range.
func ValidRange(offset, length int64) bool {
	return offset >= 0 && length >= 0 && offset <= math.MaxInt64-length
}

func trimSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	return text
}

// cutNumber takes a comma and a whole number, or returns a negative one.
func cutNumber(text []byte) (n int64, rest []byte) {
	if len(text) == 0 || text[0] != ',' {
		return -1, nil
	}
	text = trimSpace(text[1:])
	const safeDigits = 18
	end, plain := 0, true
	for ; end < len(text) && text[end] != ',' && text[end] != ']' && !isSpace(text[end]); end++ {
		digit := text[end] - '0'
		n, plain = 10*n+int64(digit), plain && digit <= 9
	}
	if !plain || end == 0 || end > safeDigits { // as in 1024.0, from a table of floats
		whole, ok := jsondoc.Value(text[:end]).Int()
		if !ok {
			return -1, nil
		}
		n = int64(whole)
	}
	return n, trimSpace(text[end:])
}

// quotedTarget is target for a URL as JSON spells it. Most references have that of the one before.
func (t *Table) quotedTarget(quoted []byte) (target uint32, err error) {
	last := &t.lastQuoted
	if bytes.Equal(quoted, last.spelling) {
		return last.target, nil
	}
	if last.url, err = appendText(last.url[:0], quoted); err != nil {
		return 0, err
	}
	if target, err = t.target(last.url); err == nil {
		last.spelling, last.target = append(last.spelling[:0], quoted...), target
	}
	return target, err
}
