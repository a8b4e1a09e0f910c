// Package jsondoc reads and writes the JSON of Zarr metadata, which encoding/json
// cannot: Python writes bare NaN and Infinity, and a rewrite must keep the order
// of members and the spelling of every number.
package jsondoc

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/gozarr/gozarr"
)

// The limits on one document.
const (
	MaxBytes = 256 << 20
	MaxDepth = 1000
)

var (
	errTooDeep = fmt.Errorf("%w: JSON is nested deeper than the limit of %d", gozarr.ErrTooLarge, MaxDepth)
	// nonFinite are Python's spellings of the floats that JSON lacks.
	nonFinite = []string{"NaN", "Infinity", "-Infinity"}
	literals  = append([]string{"true", "false", "null"}, nonFinite...)
)

func checkSize(n int) error {
	if n > MaxBytes {
		return fmt.Errorf("%w: a metadata document of %d bytes exceeds the limit of %d MiB", gozarr.ErrTooLarge, n, MaxBytes>>20)
	}
	return nil
}

// Parse validates a document in UTF-8 or UTF-16 and returns a compact copy. An
// error wraps [gozarr.ErrTooLarge] if a limit caused it, and no sentinel otherwise.
func Parse(data []byte) (Value, error) {
	if err := checkSize(len(data)); err != nil {
		return nil, err
	}
	data, err := toUTF8(data)
	if err != nil {
		return nil, err
	}
	// C writers may count a string's terminator, and DOS tools add Ctrl-Z.
	p := parser{in: bytes.TrimRight(data, "\x00\x1a \t\r\n")}
	if len(p.in) == 0 {
		return nil, fmt.Errorf("the document is empty")
	}
	p.out = make([]byte, 0, len(p.in))
	if err := p.value(0); err != nil {
		return nil, err
	}
	if p.skipSpace(); p.at < len(p.in) {
		return nil, p.expected("the end of the document")
	}
	return p.out, nil
}

// toUTF8 drops a byte-order mark and decodes UTF-16. JSON starts with an ASCII
// character, so a zero among the first two bytes gives UTF-16 away without a mark.
func toUTF8(data []byte) ([]byte, error) {
	if len(data) < 2 {
		return data, nil
	}
	var order unicode.Endianness
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")):
		return nil, fmt.Errorf("the document is encoded in UTF-32; save it as UTF-8")
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		order = unicode.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		order = unicode.BigEndian
	default:
		return bytes.TrimLeft(data, "\ufeff"), nil
	}
	return unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data)
}

type parser struct {
	in, out []byte
	at      int
}

func (p *parser) expected(what string) error {
	if p.at >= len(p.in) {
		return fmt.Errorf("invalid JSON: the document is cut short, expected %s", what)
	}
	line := 1 + bytes.Count(p.in[:p.at], []byte("\n"))
	column := p.at - bytes.LastIndexByte(p.in[:p.at], '\n')
	found, _, _ := strings.Cut(string(p.in[p.at:min(p.at+16, len(p.in))]), "\n")
	return fmt.Errorf("invalid JSON at line %d, column %d: expected %s, found %q", line, column, what, found)
}

func (p *parser) peek() byte {
	if p.at < len(p.in) {
		return p.in[p.at]
	}
	return 0
}

func (p *parser) skipSpace() {
	for c := p.peek(); c == ' ' || c == '\n' || c == '\r' || c == '\t'; c = p.peek() {
		p.at++
	}
}

// accept copies the next character if it is c.
func (p *parser) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.out = append(p.out, c)
	p.at++
	return true
}

func (p *parser) token(c byte) bool {
	p.skipSpace()
	return p.accept(c)
}

func (p *parser) value(depth int) error {
	switch {
	case p.token('"'):
		return p.restOfString()
	case p.accept('{'):
		return p.restOfContainer('}', depth+1)
	case p.accept('['):
		return p.restOfContainer(']', depth+1)
	}
	if c := p.peek(); c < '0' || c > '9' {
		for _, word := range literals {
			if end := p.at + len(word); end <= len(p.in) && string(p.in[p.at:end]) == word {
				p.out, p.at = append(p.out, word...), end
				return nil
			}
		}
	}
	return p.number()
}

func (p *parser) restOfContainer(closer byte, depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	if p.token(closer) {
		return nil
	}
	for {
		if closer == '}' {
			if !p.token('"') {
				return p.expected("a quoted name")
			}
			if err := p.restOfString(); err != nil {
				return err
			}
			if !p.token(':') {
				return p.expected("':'")
			}
		}
		if err := p.value(depth); err != nil {
			return err
		}
		if p.token(closer) {
			return nil
		}
		if !p.accept(',') {
			return p.expected(fmt.Sprintf("',' or '%c'", closer))
		}
	}
}

// restOfString keeps bytes that are not UTF-8, and escapes the tabs and line
// breaks that some writers leave bare.
func (p *parser) restOfString() error {
	for {
		start := p.at
		for c := p.peek(); c >= ' ' && c != '"' && c != '\\'; c = p.peek() {
			p.at++
		}
		p.out = append(p.out, p.in[start:p.at]...)
		switch c := p.peek(); {
		case p.accept('"'):
			return nil
		case p.accept('\\'):
			if err := p.restOfEscape(); err != nil {
				return err
			}
		case c == '\t' || c == '\n' || c == '\r':
			p.out = fmt.Appendf(p.out, `\u%04x`, c)
			p.at++
		default:
			return p.expected("the end of a string")
		}
	}
}

func (p *parser) restOfEscape() error {
	if !p.accept('u') {
		if !p.acceptOneOf(`"\/bfnrt`) {
			return p.expected("an escape sequence")
		}
		return nil
	}
	for range 4 {
		if !p.acceptOneOf("0123456789abcdefABCDEF") {
			return p.expected("a hexadecimal digit")
		}
	}
	return nil
}

func (p *parser) acceptOneOf(set string) bool {
	return strings.IndexByte(set, p.peek()) >= 0 && p.accept(p.peek())
}

func (p *parser) digits() bool {
	start := p.at
	for c := p.peek(); '0' <= c && c <= '9'; c = p.peek() {
		p.at++
	}
	p.out = append(p.out, p.in[start:p.at]...)
	return p.at > start
}

func (p *parser) number() error {
	p.accept('-')
	if !p.accept('0') && !p.digits() {
		return p.expected("a value")
	}
	if p.accept('.') && !p.digits() {
		return p.expected("a digit")
	}
	if p.acceptOneOf("eE") {
		if p.acceptOneOf("+-"); !p.digits() {
			return p.expected("a digit")
		}
	}
	return nil
}
