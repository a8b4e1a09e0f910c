// Package jinja renders the part of the Jinja language that reference sets use: substitution, calls
// with keywords, integer arithmetic, and joining and padding text. The rest is refused by name.
package jinja

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
)

// MaxText bounds the length of a template, and of any text that one computes.
const MaxText = 8 << 10

// A Template is a sequence of literal text and expressions.
type Template []*expression

// An expression is a constant, a name, or an operator with its operands.
type expression struct {
	operator string // one of those below, a binary operator, or a filter's name
	constant Value
	name     string
	operands []*expression
	keywords []string // of a call, one for each operand
}

const (
	opConstant = "constant"
	opName     = "name"
	opCall     = "call"
)

var (
	// binaryOperators has the levels of precedence, loosest first. All group from the left, as in Jinja.
	binaryOperators = [][]string{{"+", "-"}, {"~"}, {"*", "//", "%"}, {"**"}}
	filters         = []string{"int", "string", "format"}

	opening = regexp.MustCompile(`\{[{%#][-+]?`)
	token   = regexp.MustCompile(`^\s*(\d[\w.]*|[\pL_][\pL\d_]*|'[^'\\]*'|"[^"\\]*"|-?\}\}|\*\*|//|[=!<>]=|\.\w+|\S)`)
	name    = regexp.MustCompile(`^[\pL_]`)
)

// Parse compiles a template.
func Parse(text string) (t Template, err error) {
	if len(text) > MaxText {
		return nil, errTooLong
	}
	p := parser{rest: strings.TrimSuffix(text, "\n")} // Jinja drops one final line break.
	for p.err == nil {
		at := opening.FindStringIndex(p.rest)
		if at == nil {
			return append(t, &expression{operator: opConstant, constant: Text(p.rest)}), nil
		}
		t = append(t, &expression{operator: opConstant, constant: Text(p.rest[:at[0]])})
		p.next, p.rest = p.rest[at[0]:at[1]], p.rest[at[1]:]
		p.expect("{{")
		t = append(t, p.binary(0))
		if p.next != "}}" {
			p.refuse()
		}
	}
	return nil, p.err
}

// A parser keeps its first error, and from then on sees no more tokens.
type parser struct {
	next, rest string
	err        error
}

func (p *parser) advance() (taken string) {
	taken, p.next = p.next, ""
	if found := token.FindStringSubmatch(p.rest); found != nil && p.err == nil {
		p.next, p.rest = found[1], p.rest[len(found[0]):]
	}
	return taken
}

func (p *parser) accept(text string) bool { return p.next == text && p.advance() == text }

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.refuse()
	}
}

// refuse fails on the next token.
func (p *parser) refuse() {
	switch {
	case p.err != nil:
	case p.next == "" || p.next == "}}":
		p.err = fmt.Errorf("%w: an expression is incomplete", gozarr.ErrCorrupt)
	default:
		p.err = fmt.Errorf("%w: Jinja's %q here; templates may have names, keyword calls, integers, text, the operators + - * // %% ** ~ and the filters %s",
			gozarr.ErrUnsupported, p.next, strings.Join(filters, ", "))
	}
	p.next = ""
}

func (p *parser) binary(level int) *expression {
	if level == len(binaryOperators) {
		return p.filtered()
	}
	e := p.binary(level + 1)
	for slices.Contains(binaryOperators[level], p.next) {
		operator := p.advance()
		e = &expression{operator: operator, operands: []*expression{e, p.binary(level + 1)}}
	}
	return e
}

func (p *parser) filtered() *expression {
	e := p.signed()
	for p.accept("|") {
		if !slices.Contains(filters, p.next) {
			p.refuse()
		}
		e = &expression{operator: p.advance(), operands: []*expression{e}}
		if e.operator == "format" {
			p.expect("(")
			p.list(func() { e.operands = append(e.operands, p.binary(0)) })
		}
	}
	return e
}

func (p *parser) signed() *expression {
	if p.next != "-" && p.next != "+" {
		return p.primary()
	}
	sign := p.advance()
	return &expression{operator: sign, operands: []*expression{{operator: opConstant, constant: Int(0)}, p.signed()}}
}

func (p *parser) primary() *expression {
	if n, err := strconv.ParseInt(p.next, 10, 64); err == nil {
		p.advance()
		return &expression{operator: opConstant, constant: Int(n)}
	}
	switch {
	case p.accept("("):
		e := p.binary(0)
		p.expect(")")
		return e
	case len(p.next) > 1 && (p.next[0] == '\'' || p.next[0] == '"'):
		quoted := p.advance()
		return &expression{operator: opConstant, constant: Text(quoted[1 : len(quoted)-1])}
	case !name.MatchString(p.next):
		p.refuse()
		return nil
	}
	e := &expression{operator: opName, name: p.advance()}
	if p.accept("(") {
		e.operator = opCall
		p.list(func() {
			if !name.MatchString(p.next) {
				p.refuse()
			}
			e.keywords = append(e.keywords, p.advance())
			p.expect("=")
			e.operands = append(e.operands, p.binary(0))
		})
	}
	return e
}

// list reads the items after an opening parenthesis, and the closing one.
func (p *parser) list(item func()) {
	for p.err == nil && !p.accept(")") {
		item()
		if p.next != ")" {
			p.expect(",")
		}
	}
}
