package reftable

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"
	"unicode/utf8"
)

const windowBytes = 1 << 20

// A scanner walks JSON objects in a stream, and holds only the value that it is at.
// encoding/json's tokens are several times slower, and cannot be Python's NaN.
type scanner struct {
	ctx     context.Context
	r       io.Reader
	window  []byte
	at      int   // in the window
	dropped int64 // bytes before the window
	err     error // of the last read
}

// fill drops what lies before at and reads on. It reports whether there is more.
func (s *scanner) fill() bool {
	if s.err != nil {
		return false
	}
	s.dropped += int64(s.at)
	s.window = s.window[:copy(s.window, s.window[s.at:])]
	s.at = 0
	kept := len(s.window)
	if kept > maxValueBytes {
		s.err = TooLarge("the value at byte %d is longer than %d MiB", s.dropped, maxValueBytes>>20)
		return false
	}
	if s.err = s.ctx.Err(); s.err != nil {
		return false
	}
	// The window grows with the input, so that a small set takes little memory.
	s.window = slices.Grow(s.window, max(4096, min(kept, maxValueBytes+1-kept), int(min(s.dropped, windowBytes))))
	var n int
	if n, s.err = io.ReadFull(s.r, s.window[kept:cap(s.window)]); s.err == io.ErrUnexpectedEOF {
		s.err = io.EOF
	}
	s.window = s.window[:kept+n]
	return n > 0
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// peek skips spaces and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for s.at < len(s.window) || s.fill() {
		if c := s.window[s.at]; !isSpace(c) {
			return c
		}
		s.at++
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expected(what string) error {
	switch {
	case s.err != nil && s.err != io.EOF:
		return s.err
	case s.at == len(s.window):
		return Corrupt("the JSON is cut short: expected %s", what)
	}
	return Corrupt("invalid JSON at byte %d: expected %s, found %.16q", s.dropped+int64(s.at), what, s.window[s.at:])
}

// end checks that nothing follows, and that a compressed stream ends well.
func (s *scanner) end() error {
	if s.peek(); s.at < len(s.window) || s.err != io.EOF {
		return s.expected("the end of the set")
	}
	return nil
}

// members calls read with each name of an object. read must take the member's value.
func (s *scanner) members(read func(name []byte) error) error {
	if !s.accept('{') {
		return s.expected("'{'")
	}
	if s.accept('}') {
		return nil
	}
	var name []byte
	for {
		if s.peek() != '"' {
			return s.expected("a quoted name")
		}
		quoted, err := s.value()
		if err != nil {
			return err
		}
		if name, err = appendText(name[:0], quoted); err != nil {
			return err
		}
		if !s.accept(':') {
			return s.expected("':'")
		}
		if err := read(name); err != nil {
			return err
		}
		if s.accept('}') {
			return nil
		}
		if !s.accept(',') {
			return s.expected("',' or '}'")
		}
	}
}

// value returns the next value, which is valid until the next call. Only its quotes and the
// nesting of its brackets have been checked.
func (s *scanner) value() ([]byte, error) {
	s.peek()
	for {
		switch n := valueLength(s.window[s.at:]); {
		case n > 0:
			s.at += n
			return s.window[s.at-n : s.at], nil
		case n == 0:
			return nil, s.expected("a value")
		case !s.fill():
			s.at = len(s.window)
			return nil, s.expected("the rest of a value")
		}
	}
}

// valueLength measures the value at the start of text, and is -1 if that does not end there.
func valueLength(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			n := stringLength(text[i:])
			if n < 0 {
				return -1
			}
			if i += n - 1; depth == 0 {
				return i + 1
			}
		case '[', '{':
			depth++
		case ']', '}':
			if depth == 0 {
				return i
			}
			if depth--; depth == 0 {
				return i + 1
			}
		case ',':
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

// stringLength measures the string at the start of text with its quotes, or is -1.
func stringLength(text []byte) int {
	for end := 1; ; {
		n := bytes.IndexByte(text[end:], '"')
		if n < 0 {
			return -1
		}
		end += n + 1
		backslashes := 0
		for text[end-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end
		}
	}
}

// appendText appends the content of a string.
func appendText(dst, quoted []byte) ([]byte, error) {
	if !utf8.Valid(quoted) {
		return nil, Corrupt("the string %.40q is not UTF-8", quoted)
	}
	// kerchunk's JSON library escapes every slash, so that escape has a fast path.
	start := len(dst)
	for rest := quoted[1 : len(quoted)-1]; ; {
		plain, after, escaped := bytes.Cut(rest, []byte{'\\'})
		if dst, rest = append(dst, plain...), after; !escaped {
			return dst, nil
		}
		if after[0] != '/' {
			break
		}
	}
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		return nil, Corrupt("the string %.40q: %v", quoted, err)
	}
	return append(dst[:start], text...), nil
}
