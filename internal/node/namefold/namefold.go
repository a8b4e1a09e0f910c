// Package namefold tells which names a file system may take for one.
package namefold

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Key is the same for names that differ only in case, in Unicode normalisation or in invisible
// characters. Each file system has rules of its own, and Key joins what any of them joins.
func Key(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(name)
	}
	upper := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return unicode.ToUpper(r)
	}, norm.NFD.String(name))
	return norm.NFD.String(cases.Fold().String(upper))
}

// Variants returns spellings of a name, some of which may be the name itself. A file system that
// joins the name with any other joins it with one of these.
func Variants(name string) []string {
	return []string{strings.ToUpper(name), strings.ToLower(name), norm.NFC.String(name), norm.NFD.String(name), Key(name)}
}
