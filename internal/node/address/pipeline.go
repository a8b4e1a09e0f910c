// Package address takes apart the addresses of stores and nodes, and says what a file is when
// an address leads to one. An address may be a URL pipeline (github.com/jbms/url-pipeline): a
// root, and adapters that each make a new store of what lies to their left.
//
//	https://host/files/a.zarr.zip/content?token=x|zip:era5|zarr3:t2m
package address

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
)

// A Pipeline is a parsed address.
type Pipeline struct {
	// Root is a path or a URL, as it was written.
	Root string
	// Adapters leaves out a last "zarr:", "zarr2:" or "zarr3:", which gives Node and Format.
	Adapters []Adapter
	// Node is a decoded path beneath all that, or "".
	Node string
	// Format is 2 or 3, or 0 for either.
	Format int
}

// An Adapter is a part of a pipeline after its root.
type Adapter struct {
	Name string // in lower case, if it is a standard one
	Text string // what follows the colon, undecoded, since each adapter has its own syntax
}

// formats are the adapters that end a pipeline. TensorStore's "auto:" is our default.
var formats = map[string]int{"auto": 0, "zarr": 0, "zarr2": 2, "zarr3": 3}

// standardNames may be written without a colon.
var standardNames = strings.Fields(`auto avif bmp byte-range gzip hdf5 icechunk jpeg json kerchunk n5
	neuroglancer-precomputed ocdbt png tiff webp zarr zarr2 zarr3 zip zstd`)

var namePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*$`)

func parseAdapter(part string) (a Adapter, hasColon bool) {
	name, text, hasColon := strings.Cut(part, ":")
	if a = (Adapter{Name: strings.ToLower(name), Text: text}); !a.Standard() {
		a.Name = name // It may be part of a key.
	}
	return a, hasColon
}

// Standard reports whether the specification, TensorStore or this module defines the adapter.
func (a Adapter) Standard() bool { return slices.Contains(standardNames, a.Name) }

// Split cuts an address into its root and the parts that follow. A "|" belongs to the root if it
// is in the name of something on disk, or if what follows does not look like an adapter.
func Split(text string) (root string, parts []string) {
	if !strings.Contains(text, "|") {
		return text, nil
	}
	for i := existingLength(text); i < len(text); i++ {
		if text[i] == '|' && startsAdapter(text[:i], text[i+1:]) {
			return text[:i], strings.Split(text[i+1:], "|")
		}
	}
	return text, nil
}

func startsAdapter(before, after string) bool {
	// A URL that is cut inside its password does not parse, and errors would quote that piece.
	if _, _, local := Local(before); !local && strings.Contains(after, "@") {
		if _, err := url.Parse(before); err != nil {
			return false
		}
	}
	part, _, _ := strings.Cut(after, "|")
	a, hasColon := parseAdapter(strings.TrimSpace(part))
	if a.Standard() {
		return true
	}
	_, afterScheme, isURL := strings.Cut(before, "://")
	inPassword := isURL && !strings.Contains(afterScheme, "/") && strings.Contains(part, "@")
	return hasColon && namePattern.MatchString(a.Name) && !inPassword
}

// MayBeLiteral reports whether the first "|" that [Split] cuts at could also be in the name of a key.
// That is so if it is in a path, and no standard adapter follows it.
func MayBeLiteral(text string) bool {
	root, parts := Split(text)
	if len(parts) == 0 {
		return false
	}
	first, _ := parseAdapter(parts[0])
	return !first.Standard() && !strings.Contains(root, "?")
}

// Parse takes an address apart. Its errors quote no more than the name of an adapter.
func Parse(text string) (Pipeline, error) {
	root, parts := Split(text)
	p := Pipeline{Root: root}
	for i, part := range parts {
		a, _ := parseAdapter(part)
		format, isFormat := formats[a.Name]
		switch {
		case !namePattern.MatchString(a.Name):
			return Pipeline{}, fmt.Errorf(`%w: each "|" must be followed at once by an adapter, such as "zip:"; write any other as %%7C`, gozarr.ErrInvalid)
		case !isFormat:
			p.Adapters = append(p.Adapters, a)
		case i < len(parts)-1:
			return Pipeline{}, fmt.Errorf("%w: nothing can follow the adapter %q", gozarr.ErrInvalid, a.Name)
		default:
			node, err := a.Path()
			if err != nil {
				return Pipeline{}, err
			}
			p.Node, p.Format = node, format
		}
	}
	return p, nil
}

// Path decodes the adapter's text as a path, and returns it with no slash at either end.
func (a Adapter) Path() (string, error) {
	if strings.ContainsAny(a.Text, "?#") {
		return "", fmt.Errorf(`%w: the adapter %q takes no query or fragment; a query goes before the first "|", and a name needs %%3F for "?" and %%23 for "#"`, gozarr.ErrInvalid, a.Name)
	}
	decoded, err := url.PathUnescape(a.Text)
	if err != nil {
		decoded = a.Text // A "%" that starts no escape can only mean itself.
	}
	if decoded = strings.Trim(decoded, "/"); decoded == "" {
		return "", nil
	}
	for part := range strings.SplitSeq(decoded, "/") {
		if part == "" || part == "." || part == ".." || strings.Contains(part, "\x00") {
			return "", fmt.Errorf(`%w: the path of the adapter %q has a part that is empty, "." or "..", or holds a zero byte`, gozarr.ErrInvalid, a.Name)
		}
	}
	return decoded, nil
}

// Escape is the reverse of [Adapter.Path].
func Escape(path string) string {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(url.PathEscape(part), "@", "%40") // It could pass for the end of a password.
	}
	return strings.Join(parts, "/")
}

// Place returns the address of the same node, with no demand on its format.
func (p Pipeline) Place() string {
	text := p.Root
	for _, a := range p.Adapters {
		text += "|" + a.Name + ":" + a.Text
	}
	if p.Node != "" {
		text += "|zarr:" + Escape(p.Node)
	}
	return text
}

// Flatten parses the URL that a store gives for itself, with the paths of its adapters added to
// that of its root. The result is for telling whether one store lies in another.
func Flatten(storeURL string) (*url.URL, error) {
	parts := strings.Split(storeURL, "|") // A store escapes every other "|".
	u, err := url.Parse(parts[0])
	if err != nil {
		return nil, err
	}
	for _, part := range parts[1:] {
		a, _ := parseAdapter(part)
		inside, err := a.Path()
		if err != nil {
			return nil, err
		}
		if inside != "" {
			u.Path += "/" + inside
		}
	}
	return u, nil
}
