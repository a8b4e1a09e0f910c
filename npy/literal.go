package npy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A literal is a value in the subset of Python that headers are written in.
type literal struct {
	kind   literalKind
	text   string
	number int       // also 0 or 1 for a boolean
	items  []literal // of a sequence; keys and values in turn for a dictionary
}

type literalKind int

const (
	stringLiteral literalKind = iota + 1
	intLiteral
	boolLiteral
	tupleLiteral
	listLiteral
	dictLiteral
)

// maxNesting allows about 30 levels of structs within structs.
const maxNesting = 64

type literalParser struct{ rest string }

func parseLiteral(text string) (literal, error) {
	p := literalParser{text}
	value, err := p.value(0)
	if p.skipSpace(); err == nil && p.rest != "" {
		err = p.unexpected()
	}
	return value, err
}

func (p *literalParser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n") }

func (p *literalParser) take(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *literalParser) unexpected() error {
	if p.rest == "" {
		return errors.New("it ends too soon")
	}
	return fmt.Errorf("unexpected %.16q", p.rest)
}

func (p *literalParser) value(depth int) (literal, error) {
	switch {
	case depth > maxNesting:
		return literal{}, fmt.Errorf("nested past the limit of %d levels", maxNesting)
	case p.take("("):
		return p.sequence(tupleLiteral, ")", depth)
	case p.take("["):
		return p.sequence(listLiteral, "]", depth)
	case p.take("{"):
		return p.sequence(dictLiteral, "}", depth)
	case p.take("True"):
		return literal{kind: boolLiteral, number: 1}, nil
	case p.take("False"):
		return literal{kind: boolLiteral}, nil
	case p.take("'"), p.take("u'"): // Python 2 marks text with u
		return p.quoted('\'')
	case p.take(`"`), p.take(`u"`):
		return p.quoted('"')
	}
	digits := len(p.rest) - len(strings.TrimLeft(p.rest, "-0123456789"))
	n, err := strconv.Atoi(p.rest[:digits])
	if err != nil {
		return literal{}, p.unexpected()
	}
	p.rest = strings.TrimPrefix(p.rest[digits:], "L") // and long integers with L
	return literal{kind: intLiteral, number: n}, nil
}

func (p *literalParser) sequence(kind literalKind, closer string, depth int) (literal, error) {
	result := literal{kind: kind}
	for !p.take(closer) {
		item, err := p.value(depth + 1)
		if err != nil {
			return literal{}, err
		}
		result.items = append(result.items, item)
		if kind == dictLiteral {
			if !p.take(":") {
				return literal{}, p.unexpected()
			}
			if item, err = p.value(depth + 1); err != nil {
				return literal{}, err
			}
			result.items = append(result.items, item)
		}
		if !p.take(",") && !strings.HasPrefix(p.rest, closer) {
			return literal{}, p.unexpected()
		}
	}
	return result, nil
}

func (p *literalParser) quoted(quote byte) (literal, error) {
	var text []byte
	for p.rest == "" || p.rest[0] != quote {
		// Go's escapes include Python's, except that \xNN is a code point there.
		r, _, rest, err := strconv.UnquoteChar(p.rest, quote)
		if err != nil {
			return literal{}, p.unexpected()
		}
		text, p.rest = utf8.AppendRune(text, r), rest
	}
	p.rest = p.rest[1:]
	return literal{kind: stringLiteral, text: string(text)}, nil
}

// lengths returns a tuple of non-negative integers.
func (l literal) lengths() ([]int, bool) {
	lengths := make([]int, len(l.items))
	for i, item := range l.items {
		if item.kind != intLiteral || item.number < 0 {
			return nil, false
		}
		lengths[i] = item.number
	}
	return lengths, l.kind == tupleLiteral
}
