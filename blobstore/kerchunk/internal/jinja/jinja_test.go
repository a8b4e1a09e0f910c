package jinja_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/kerchunk/internal/jinja"
)

func render(text string) (string, error) {
	template, err := jinja.Parse(text)
	if err != nil {
		return "", err
	}
	env := jinja.Environment{Named: map[string]string{
		"u": "server.domain/path", "f": "{{c}}", "peek": "{{u}}", "loop": "{{loop()}}", "wide": "{{c~c~c~c~c~c~c~c}}",
	}}
	v, err := env.Render(template, jinja.Variables{Names: []string{"i", "s"}, Values: []jinja.Value{jinja.Int(7), jinja.Text("12")}})
	return v.String(), err
}

// The results are Jinja 3's.
func TestRendering(t *testing.T) {
	for text, want := range map[string]string{
		"a}} {b}\n":                          "a}} {b}",
		"http://{{u}}_{{ i }}":               "http://server.domain/path_7",
		"{{f(c='text')}}{{f(c=i+1,)}}":       "text8",
		"{{f(c=1) + f(c=2)}}":                "12",
		"{{(i + 1) * 1000}}":                 "8000",
		"{{1 + i * 2 - 3 - 4}}":              "8",
		"{{ -i // 2}} {{i // -2}} {{i//2}}":  "-4 -4 3",
		"{{ -i % 3}} {{i % -3}} {{ -6 % 3}}": "2 -2 0",
		"{{i * 3 // 2 % 4}}":                 "2",
		"{{2 ** 3 ** 2}} {{2 * i ** 2}}":     "64 98",
		"{{0 ** 0}} {{1 ** 999}} {{2**62}}":  "1 1 4611686018427387904",
		"{{i ~ i * 2}} {{s + '}}'}}":         "714 12}}",
		"{{s|int + 1}} {{i|string + s}}":     "13 712",
		`{{"%03d" % i}} {{'%3d%%' % -i}}`:    "007  -7%",
		"{{'%s-%04d'|format(s, 1 - i)}}":     "12--006",
	} {
		if got, err := render(text); got != want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", text, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for kind, cases := range map[error]map[string]string{
		gozarr.ErrUnsupported: {
			"{{i / 2}}": `"/"`, "{{1.5}}": `"1.5"`, "{{s.upper()}}": `".upper"`, "{{s[0]}}": `"["`, "{{i|round}}": `"round"`,
			"{{1 if i else 2}}": `"if"`, "{% for %}": `"{%"`, "{# c #}": `"{#"`, "{{-i}}": `"{{-"`, "{{i -}}": `"-}}"`,
			"{{s * 2}}": `"*"`, "{{2 ** -1}}": "negative", "{{'%x' % i}}": `"%x"`, "{{f(1)}}": `"1"`, "{{range(n=1)}}": `"range"`,
			"{{loop()}}": `"loop"`, `{{'\n'}}`: `"'"`,
		},
		gozarr.ErrCorrupt: {
			"{{i": "incomplete", "{{}}": "incomplete", "{{(i}}": "incomplete", "{{j}}": `"j"`, "{{peek()}}": `"u"`, "{{f}}": "not called",
			"{{i // 0}}": "zero", "{{i % 0}}": "zero", "{{u|int}}": "integer", "{{'%d' % s}}": "fit", "{{'%d%d' % i}}": "fit", "{{s % i}}": "fit",
		},
		gozarr.ErrTooLarge: {
			"{{2 ** 63}}": "64 bits", "{{9223372036854775807 + 1}}": "64 bits", "{{ -9223372036854775807 - 2}}": "64 bits",
			"{{4294967296 * 4294967296}}": "64 bits", "{{wide(c=wide(c=wide(c=wide(c=u))))}}": "8 KiB", "{{" + strings.Repeat("(", 9000): "8 KiB",
		},
	} {
		for text, words := range cases {
			if got, err := render(text); !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
				t.Errorf("%.50s: got %q, %v, want %q with %s", text, got, err, kind, words)
			}
		}
	}
}
