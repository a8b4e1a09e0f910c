package rechunk

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// icechunkKeys is the only chunk key encoding that Icechunk's own readers understand.
var icechunkKeys = metadata.KeyEncoding{Name: "default", Separator: "/"}

// fitIcechunk changes the nodes of a copy in Zarr v3 into ones that a repository can hold.
func (p *Plan) fitIcechunk() error {
	for _, n := range p.nodes {
		if err := n.quoteNonFinite(); err != nil {
			return n.wrap(err)
		}
		if m := n.copy.Array; m != nil && m.KeyEncoding() != icechunkKeys {
			spec := m.Spec()
			spec.KeyEncoding = icechunkKeys
			var err error
			if n.copy.Array, err = metadata.NewArray(spec); err != nil {
				return n.wrap(err)
			}
		}
		if len(n.Files) > 0 {
			n.warnf(gozarr.WarnLeftOut, "left out: %s, such as %q, since Icechunk holds only arrays and groups", wording.Count(len(n.Files), "file"), n.Files[0].Key)
			n.Files = nil
		}
		// A dataset's own commits are made in its consolidated metadata.
		if n.Consolidated && !isDataset(n.copy.Group) {
			n.warnf(gozarr.WarnLeftOut, "left out: the consolidated metadata, which a snapshot makes needless and Icechunk's writers do not keep up to date")
			n.Consolidated = false
		}
	}
	return nil
}

// quoteNonFinite makes the attributes of the copy strict JSON.
func (n *plannedNode) quoteNonFinite() (err error) {
	attributes := n.copy.Attributes()
	keys := nonFiniteAttributes(attributes)
	for _, key := range keys {
		value, _ := attributes.Raw(key)
		strict := jsondoc.Value(value)
		if key == "missing_value" && n.copy.Array != nil {
			strict = n.finiteMissingValues(strict)
		}
		if strict == nil {
			attributes = attributes.Without(key)
			continue
		}
		if quoted := strict.Strict(); !bytes.Equal(quoted, strict) {
			strict = quoted
			n.warnf(gozarr.WarnMeaningChanged, `NaN or Infinity in the attribute %q becomes text, such as "NaN", since Icechunk takes only strict JSON`, key)
		}
		if attributes, err = attributes.With(key, strict.Raw()); err != nil {
			return err
		}
	}
	switch {
	case len(keys) == 0:
	case n.copy.Array != nil:
		n.copy.Array = n.copy.Array.WithAttributes(attributes)
	default:
		n.copy.Group = n.copy.Group.WithAttributes(attributes)
	}
	return nil
}

// finiteMissingValues returns a missing_value without NaN and the infinities, or nil if nothing is
// left. One of them as text would make xarray take the whole list for text, and mask nothing.
func (n *plannedNode) finiteMissingValues(value jsondoc.Value) jsondoc.Value {
	items, isList := value.List()
	if !isList {
		items = []jsondoc.Value{value}
	}
	var kept []jsondoc.Value
	for _, item := range items {
		switch string(item) {
		case "NaN":
			n.warnf(gozarr.WarnLeftOut, "left out: NaN as a missing_value, since Icechunk takes only strict JSON; a NaN in the array is still missing")
		case "Infinity", "-Infinity":
			n.warnf(gozarr.WarnMeaningChanged, "%s no longer reads as missing: it cannot be a missing_value, since Icechunk takes only strict JSON", item)
		default:
			kept = append(kept, item)
		}
	}
	switch len(kept) {
	case len(items):
		return value
	case 0:
		return nil
	}
	return jsondoc.Values(kept...)
}

func nonFiniteAttributes(attributes metadata.Attributes) []string {
	return slices.DeleteFunc(attributes.Keys(), func(key string) bool {
		value, _ := attributes.Raw(key)
		return bytes.Equal(jsondoc.Value(value).Strict(), value)
	})
}

// checkFitsIcechunk refuses a plan that a session would refuse only once the chunks are copied.
func (p *Plan) checkFitsIcechunk() error {
	for _, n := range p.nodes {
		var obstacle string
		switch m := n.copy.Array; {
		case n.copy.Format() != 3:
			obstacle = "Zarr v2"
		case m != nil && m.KeyEncoding() != icechunkKeys:
			obstacle = `chunk keys other than "c/0/1"`
		case len(n.Files) > 0:
			obstacle = fmt.Sprintf("the file %q", n.Files[0].Key)
		case len(nonFiniteAttributes(n.copy.Attributes())) > 0:
			obstacle = "NaN or Infinity in attributes"
		default:
			continue
		}
		return n.wrap(fmt.Errorf("%w: an Icechunk repository cannot hold %s; make the plan with %s", gozarr.ErrUnsupported, obstacle, wording.CopyFor))
	}
	return nil
}
