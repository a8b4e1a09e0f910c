// Package render turns stored values, names and sizes into text. Stored text stays
// text: nothing that passes through here can command a terminal or a spreadsheet.
package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gozarr/gozarr/internal/jsondoc"
)

// commanding reports whether a terminal may act on r instead of showing it: the C0
// and C1 controls, line separators, and the marks that reorder text.
func commanding(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape returns s with control characters and invalid UTF-8 spelled as Go escapes.
// The result is one line. Escaping it again changes nothing.
func Escape(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, commanding) {
		return s
	}
	var out []byte
	for len(s) > 0 {
		r, n := utf8.DecodeRuneInString(s)
		if commanding(r) || r == utf8.RuneError && n == 1 {
			quoted := strconv.QuoteToASCII(s[:n])
			out = append(out, quoted[1:len(quoted)-1]...)
		} else {
			out = append(out, s[:n]...)
		}
		s = s[n:]
	}
	return string(out)
}

// EscapeJSON returns a JSON document with the same meaning and without the control
// characters that JSON allows inside strings.
func EscapeJSON(document []byte) []byte {
	out := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if r >= ' ' && commanding(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// appendJSONString keeps a byte that is not UTF-8 as a lone surrogate, U+DC80 to
// U+DCFF, which is how Python's "surrogateescape" handler reads it back.
func appendJSONString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for len(s) > 0 {
		r, n := utf8.DecodeRuneInString(s)
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', s[0])
		case r == '\n':
			dst = append(dst, `\n`...)
		case r == utf8.RuneError && n == 1:
			dst = fmt.Appendf(dst, `\udc%02x`, s[0])
		case commanding(r):
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = append(dst, s[:n]...)
		}
		s = s[n:]
	}
	return append(dst, '"')
}

// appendCSVString always quotes, so that no choice of separator starts a new cell
// inside s, and puts an apostrophe before text that a spreadsheet would evaluate.
func appendCSVString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	if looksLikeFormula(s) {
		dst = append(dst, '\'')
	}
	dst = append(dst, strings.ReplaceAll(s, `"`, `""`)...)
	return append(dst, '"')
}

func looksLikeFormula(s string) bool {
	if strings.HasPrefix(s, "\t") || strings.HasPrefix(s, "\r") {
		return true
	}
	// Importers may trim what is invisible, and some fold full-width forms.
	s = strings.TrimLeftFunc(s, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	first, _ := utf8.DecodeRuneInString(s)
	return strings.ContainsRune("=+-@＝＋－＠", first)
}

// Readable returns a JSON value on one line, with the escapes of a top-level string
// undone where its characters can be shown.
func Readable(value []byte) string {
	if text, ok := jsondoc.Value(value).Text(); ok {
		return string(appendJSONString(nil, text))
	}
	return string(EscapeJSON(value))
}
