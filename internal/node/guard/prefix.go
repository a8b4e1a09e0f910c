package guard

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gozarr/gozarr/internal/node/address"
)

// ParsePrefix returns what a user may mean by an allowed prefix. People copy one from a URL or from
// a set's literal keys, so a "%" is read both ways, and a local path also counts with its links
// resolved. A query, such as "?anonymous=true", stays in each Target's URL.
func ParsePrefix(text string) ([]Target, error) {
	query := ""
	if i := strings.LastIndexByte(text, '?'); i >= 0 && address.Scheme(text) != "" && strings.Contains(text[i:], "=") {
		text, query = text[:i], text[i+1:]
	}
	literal, err := ParseReference(text, true)
	if err != nil {
		return nil, err
	}
	readings := []Target{literal}
	if decoded, err := ParseReference(text, false); err == nil && decoded.Path != literal.Path {
		readings = append(readings, decoded)
	}
	var all []Target
	for _, t := range readings {
		if !t.Local() {
			t.URL.RawQuery = strings.Trim(t.URL.RawQuery+"&"+query, "&")
			all = append(all, t)
			continue
		}
		if t.Path, err = filepath.Abs(t.Path); err != nil {
			return nil, err
		}
		all = append(all, t)
		if resolved, err := filepath.EvalSymlinks(t.Path); err == nil && resolved != t.Path {
			all = append(all, Target{Path: resolved})
		}
	}
	return all, nil
}

var (
	parameterName = regexp.MustCompile(`\?(.*&)?[\w-]+$`)
	wholeHost     = regexp.MustCompile(`^[^/]+://[^/]*$`)
	plainlyAPath  = regexp.MustCompile(`^([/\\]|\.\.?([/\\]|$)|[A-Za-z]:[/\\])`)
)

// SplitMapping takes PREFIX[=URL] apart. A prefix may itself hold "=", as in "year=2024/", so the
// cut is at the first "=" that passes the first of these tests that any passes.
func SplitMapping(text string) (prefix, source string) {
	for _, separates := range []func(before, after string) bool{
		func(_, after string) bool { return address.Scheme(after) != "" },
		func(_, after string) bool { return after == "" },
		func(before, after string) bool {
			return plainlyAPath.MatchString(after) || strings.HasSuffix(before, "/") || wholeHost.MatchString(before)
		},
		func(_, after string) bool { return onDisk(after) && !onDisk(text) },
	} {
		for i := range len(text) {
			if text[i] == '=' && !parameterName.MatchString(text[:i]) && separates(text[:i], text[i+1:]) {
				return text[:i], text[i+1:]
			}
		}
	}
	return text, ""
}

func onDisk(text string) bool {
	root, _ := address.Split(text)
	_, err := os.Stat(root)
	return err == nil
}

var shellWord = regexp.MustCompile(`^[\w./:@%+,=-]+$`)

// Quote makes one word for a shell of a text that has no single quote.
func Quote(word string) string {
	if shellWord.MatchString(word) {
		return word
	}
	return "'" + word + "'"
}

// Suggest returns the prefix that allows t's folder. Single quotes, what a terminal could act on, and
// what [SplitMapping] could cut at are percent-encoded.
func (t Target) Suggest() string {
	origin, path := t.Origin, filepath.ToSlash(t.Path)
	if t.Web() {
		origin, path = strings.TrimSuffix(origin, ":"+defaultPorts[t.URL.Scheme]), t.Path
	}
	folder := path[:strings.LastIndexByte(path, '/')+1]
	if t.Local() && folder == "/" {
		folder = path // The whole disk is too much to suggest.
	}
	word := escapeUnsafe(folder, "%?#'\\|")
	if prefix, _ := SplitMapping(origin + word); prefix != origin+word {
		word = strings.ReplaceAll(word, "=", "%3D")
	}
	if t.Local() && word != folder {
		origin = "file://"
		word = "/" + strings.TrimPrefix(word, "/")
	}
	return escapeUnsafe(origin, "'") + word
}

// escapeUnsafe percent-encodes the given characters, and those that do not print.
func escapeUnsafe(text, also string) string {
	var b strings.Builder
	for text != "" {
		r, n := utf8.DecodeRuneInString(text)
		if r != utf8.RuneError && unicode.IsPrint(r) && !strings.ContainsRune(also, r) {
			b.WriteRune(r)
		} else {
			for _, c := range []byte(text[:n]) {
				fmt.Fprintf(&b, "%%%02X", c)
			}
		}
		text = text[n:]
	}
	return b.String()
}

// String returns the address of t, with its query.
func (t Target) String() string {
	if t.Local() {
		return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(t.Path), "/")}).String()
	}
	return t.URL.String()
}
