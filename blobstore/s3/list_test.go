package s3

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzDecodeName(f *testing.F) {
	for _, name := range []string{"a b+c", "100%", "%41", "\x01\xff/é"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		encoded := url.QueryEscape(name)
		for listed, want := range map[string]string{
			encoded: name, strings.ReplaceAll(encoded, "+", "%20"): name,
			name + "%": name + "%", name + " ": name + " ", // These were not encoded.
		} {
			if got := decodeName(listed); got != want {
				t.Errorf("%q: got %q, want %q", listed, got, want)
			}
		}
	})
}
