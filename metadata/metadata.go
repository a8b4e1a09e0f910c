// Package metadata turns the JSON documents of Zarr v2 and v3 into one immutable
// model, and back. It does no I/O and runs no codec: a [Codec] is a name and its
// configuration.
//
// Parsing is lenient, and what was parsed is written back as it was found, with
// its unknown attributes and ignorable extensions. [NewArray] is strict. A damaged
// document gives an error that wraps [gozarr.ErrCorrupt], and an extension that
// must be understood gives [gozarr.ErrUnsupported]. An unknown codec or data type
// is no error here, so that its array can still be described.
//
// A document may be 256 MiB long and nested 1,000 deep, and an array may have 64
// dimensions. Past these limits, errors wrap [gozarr.ErrTooLarge].
package metadata

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// A Node is an array or a group. One field is set, or neither where there is no node.
type Node struct {
	Array *Array
	Group *Group
}

// Format returns the Zarr version, 2 or 3, or 0 for the zero Node.
func (n Node) Format() int {
	switch {
	case n.Array != nil:
		return n.Array.Format()
	case n.Group != nil:
		return n.Group.Format()
	}
	return 0
}

// Attributes returns the node's attributes. The zero Node has none.
func (n Node) Attributes() Attributes {
	switch {
	case n.Array != nil:
		return n.Array.Attributes()
	case n.Group != nil:
		return n.Group.Attributes()
	}
	return Attributes{}
}

// Documents returns the documents of the array or the group.
func (n Node) Documents() ([]Document, error) {
	switch {
	case n.Array != nil:
		return n.Array.Documents()
	case n.Group != nil:
		return n.Group.Documents()
	}
	return nil, invalid(errors.New("the node is neither an array nor a group"))
}

// A Document is one stored metadata object.
type Document struct {
	Name string // "zarr.json", ".zarray", ".zgroup", ".zattrs" or ".zmetadata"
	Data []byte
}

// ParseV3 parses a zarr.json document.
func ParseV3(zarrJSON []byte) (Node, error) {
	doc, err := parseObject(zarrJSON)
	if err != nil {
		return Node{}, damaged("zarr.json", err)
	}
	n, err := nodeFromV3(doc)
	return n, damaged("zarr.json", err)
}

func nodeFromV3(doc jsondoc.Object) (n Node, err error) {
	if err := checkVersion(doc, 3); err != nil {
		return n, err
	}
	attributes, err := attributesFrom(doc.Get("attributes"))
	if err != nil {
		return n, err
	}
	switch kind, _ := doc.Get("node_type").Text(); kind {
	case "array":
		n.Array, err = arrayFromV3(doc, attributes)
	case "group":
		n.Group, err = groupFromV3(doc, attributes)
	default:
		err = wrongField("node_type", `"array" or "group"`, doc.Get("node_type"))
	}
	return n, err
}

// parseV2 parses a .zarray or .zgroup document and the .zattrs beside it.
func parseV2[T any](name string, data, zattrs []byte, from func(jsondoc.Object, Attributes) (*T, error)) (*T, error) {
	doc, err := parseObject(data)
	if err != nil {
		return nil, damaged(name, err)
	}
	var attributes Attributes
	if zattrs != nil {
		if attributes, err = parseAttributes(zattrs); err != nil {
			return nil, damaged(".zattrs", err)
		}
	}
	m, err := from(doc, attributes)
	return m, damaged(name, err)
}

func parseObject(data []byte) (jsondoc.Object, error) {
	v, err := jsondoc.Parse(data)
	if err != nil {
		return jsondoc.Object{}, err
	}
	return objectField("the document", v)
}

func objectField(name string, v jsondoc.Value) (jsondoc.Object, error) {
	o, ok := v.Object()
	if !ok {
		return o, wrongField(name, "an object", v)
	}
	return o, nil
}

func checkVersion(doc jsondoc.Object, want int) error {
	switch got, _ := doc.Get("zarr_format").Int(); {
	case got > 3:
		return unsupportedf("zarr_format %d", got)
	case got != want:
		return wrongField("zarr_format", fmt.Sprint(want), doc.Get("zarr_format"))
	}
	return nil
}

// chosenFormat checks a version that a caller gave.
func chosenFormat(format int) (int, error) {
	switch format {
	case 0, 3:
		return 3, nil
	case 2:
		return 2, nil
	}
	return 0, fmt.Errorf("%w: Zarr format %d is neither 2 nor 3", gozarr.ErrInvalid, format)
}

// layOut gives a document its stored form.
func layOut(name string, v jsondoc.Value) (Document, error) {
	// Seven levels reach the codecs inside a shard. Indenting without a bound would
	// multiply the size of deeply nested attributes.
	data, err := v.Format(7)
	if err != nil {
		return Document{}, fmt.Errorf("%s: %w", name, err)
	}
	return Document{name, data}, nil
}

// documents lays out a node whose own document is named v2Name in v2.
func documents(format int, v2Name string, doc jsondoc.Object, attributes Attributes) ([]Document, error) {
	if format == 3 {
		d, err := layOut("zarr.json", doc.With("attributes", attributes.members.Value()).Value())
		return []Document{d}, err
	}
	zattrs, err := layOut(".zattrs", attributes.members.Value())
	if err != nil {
		return nil, err
	}
	own, err := layOut(v2Name, doc.Value())
	return []Document{zattrs, own}, err
}

func wrongField(name, want string, got jsondoc.Value) error {
	if got == nil {
		return fmt.Errorf("%s is missing", name)
	}
	return fmt.Errorf("%s must be %s, not %s", name, want, got)
}

func unsupportedf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", gozarr.ErrUnsupported, fmt.Sprintf(format, args...))
}

// The same checks serve stored documents and callers' specs, so most of their
// errors have no kind until damaged or invalid gives them one.
func withKind(kind, err error) error {
	if err == nil || errors.Is(err, kind) || errors.Is(err, gozarr.ErrUnsupported) || errors.Is(err, gozarr.ErrTooLarge) {
		return err
	}
	return fmt.Errorf("%w: %w", kind, err)
}

func invalid(err error) error { return withKind(gozarr.ErrInvalid, err) }

func damaged(document string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", document, withKind(gozarr.ErrCorrupt, err))
}

// inField names the field that package dtype refused. That package cannot tell a
// bad argument from a damaged document, so its verdict on that is dropped.
func inField(name string, err error) error {
	if errors.Is(err, gozarr.ErrUnsupported) || errors.Is(err, gozarr.ErrTooLarge) {
		return fmt.Errorf("%s: %w", name, err)
	}
	text := err.Error()
	for _, kind := range []error{gozarr.ErrInvalid, gozarr.ErrCorrupt, gozarr.ErrType} {
		text = strings.Replace(text, kind.Error()+": ", "", 1)
	}
	return fmt.Errorf("%s: %s", name, text)
}
