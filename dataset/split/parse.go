package split

import (
	"math"
	"strconv"
	"strings"
	"unicode"
)

const all = "all"

type unit int

const (
	rows unit = iota
	percent
	shards
)

// bound is one side of a slice. The zero bound is a missing one.
type bound struct {
	number string // without underscores
	unit   unit
	offset int
}

func (b bound) given() bool { return b.number != "" }

// integer saturates, so that a huge number is out of range like any other.
func (b bound) integer() int {
	n, _ := strconv.ParseInt(b.number, 10, 64)
	return int(max(n, -math.MaxInt64))
}

// float gives an infinity for a huge number.
func (b bound) float() float64 {
	f, _ := strconv.ParseFloat(b.number, 64)
	return f
}

type term struct {
	name     string
	offset   int
	unit     unit
	from, to bound
	single   bool // from is the index of one shard
}

type parser struct {
	spec string
	at   int
}

func parse(spec string) ([]term, error) {
	p := parser{spec: spec}
	var terms []term
	for {
		t, err := p.term()
		if err != nil {
			return nil, err
		}
		terms = append(terms, t)
		if p.at == len(spec) {
			return terms, nil
		}
		end := p.at
		p.skipSpace()
		if !p.take("+") {
			return nil, specError(spec, end, badSyntax, `expected "+" or the end of the spec`)
		}
		p.skipSpace()
	}
}

func (p *parser) term() (term, error) {
	t := term{offset: p.at}
	p.at += nameLength(p.spec[p.at:])
	t.name = p.spec[t.offset:p.at]
	if t.name == "" {
		return t, p.expected("the name of a split")
	}
	bracket := p.at
	if !p.take("[") {
		return t, nil
	}
	var err error
	if t.from, err = p.bound(); err != nil {
		return t, err
	}
	if t.single = !p.take(":"); !t.single {
		if t.to, err = p.bound(); err != nil {
			return t, err
		}
	}
	if !t.from.given() && !t.to.given() {
		return t, p.expected("a number")
	}
	if !p.take("]") {
		return t, p.expected(`"]"`)
	}
	if err := p.checkSlice(&t); err != nil {
		return t, err
	}
	if t.name == all {
		return t, specError(p.spec, bracket, sliceOnAll, `"all" cannot be sliced; slice each split by its name`)
	}
	return t, nil
}

// checkSlice settles the slice's unit, and checks the bounds against it.
func (p *parser) checkSlice(t *term) error {
	if t.from.unit != rows && t.to.unit != rows && t.from.unit != t.to.unit {
		return specError(p.spec, t.to.offset, badSyntax, "a slice has one unit, not both percent and shards")
	}
	t.unit = max(t.from.unit, t.to.unit)
	for _, b := range []bound{t.from, t.to} {
		if dot := strings.Contains(b.number, "."); dot && t.unit != percent {
			return specError(p.spec, b.offset, badSyntax, "only a percentage may have a fraction")
		}
	}
	if t.single && t.unit != shards {
		return specError(p.spec, t.from.offset, singleIndex, "a single index must be a shard, as in [2shard]; select rows with [from:to]")
	}
	for _, b := range []bound{t.from, t.to} {
		if t.unit == percent && math.Abs(b.float()) > 100 {
			return specError(p.spec, b.offset, percentOutOfRange, "%s%% is outside -100%% to 100%%", b.number)
		}
	}
	return nil
}

func (p *parser) bound() (bound, error) {
	b := bound{offset: p.at}
	p.take("-")
	hasDigits := p.digits()
	if p.take(".") && p.digits() {
		hasDigits = true
	}
	if p.at == b.offset {
		return b, nil
	}
	if !hasDigits {
		return b, p.expected("a digit")
	}
	b.number = strings.ReplaceAll(p.spec[b.offset:p.at], "_", "")
	if p.take("%") {
		b.unit = percent
	} else if p.take("shard") {
		b.unit = shards
	}
	return b, nil
}

// digits takes ASCII digits, with single underscores between them.
func (p *parser) digits() bool {
	start := p.at
	for p.digitAt(p.at) {
		p.at++
		if p.digitAt(p.at + 1) {
			p.take("_")
		}
	}
	return p.at > start
}

func (p *parser) digitAt(i int) bool {
	return i < len(p.spec) && '0' <= p.spec[i] && p.spec[i] <= '9'
}

func (p *parser) take(text string) bool {
	found := strings.HasPrefix(p.spec[p.at:], text)
	if found {
		p.at += len(text)
	}
	return found
}

func (p *parser) skipSpace() {
	p.at = len(p.spec) - len(strings.TrimLeftFunc(p.spec[p.at:], unicode.IsSpace))
}

func (p *parser) expected(what string) error {
	return specError(p.spec, p.at, badSyntax, "expected %s", what)
}

// nameLength returns how many leading bytes of text can belong to a split's name.
func nameLength(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r)
	}))
}
