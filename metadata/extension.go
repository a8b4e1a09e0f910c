package metadata

import (
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/internal/jsondoc"
)

// An extension is v3's way to name a codec, a chunk grid or a key encoding.
type extension struct {
	name   string
	config jsondoc.Object
}

func parseExtension(field string, v jsondoc.Value) (extension, error) {
	if name, _ := v.Text(); name != "" {
		return extension{name: name}, nil
	}
	o, _ := v.Object()
	name, _ := o.Get("name").Text()
	if name == "" {
		return extension{}, wrongField(field, `a name or an object with a "name"`, v)
	}
	if o.Get("configuration").IsEmpty() {
		// Settings beside the name would be passed over, and their defaults used.
		for stray := range o.Without("name", "configuration", "must_understand").All() {
			if slices.Contains([]string{"endian", "separator", "order", "config"}, stray) {
				return extension{}, fmt.Errorf(`%s %q has %q where "configuration" belongs`, field, name, stray)
			}
		}
		return extension{name: name}, nil
	}
	config, err := objectField(fmt.Sprintf("the configuration of %s %q", field, name), o.Get("configuration"))
	return extension{name, config}, err
}

// named makes an extension with one setting.
func named(name, setting string, v jsondoc.Value) extension {
	return extension{name: name}.with(setting, v)
}

func (e extension) with(setting string, v jsondoc.Value) extension {
	return extension{e.name, e.config.With(setting, v)}
}

func (e extension) withDefault(setting string, v jsondoc.Value) extension {
	if !e.config.Get(setting).IsNull() {
		return e
	}
	return e.with(setting, v)
}

func (e extension) value() jsondoc.Value {
	var o jsondoc.Object
	o.Set("name", jsondoc.Text(e.name))
	// zarr-python demands a configuration of the codecs it takes from numcodecs.
	if _, ok := e.numcodecsID(); ok || e.config.Len() > 0 || e.name == "vlen-utf8" || e.name == "vlen-bytes" {
		o.Set("configuration", e.config.Value())
	}
	return o.Value()
}

func ignorable(v jsondoc.Value) bool {
	o, _ := v.Object()
	return string(o.Get("must_understand")) == "false"
}

// checkUnderstood refuses a v3 field that is neither known nor marked as ignorable.
func checkUnderstood(doc jsondoc.Object, known []string) error {
	for name, v := range doc.All() {
		if !slices.Contains(known, name) && !ignorable(v) {
			return unsupportedf(`field %q is unknown, and is not marked "must_understand": false`, name)
		}
	}
	return nil
}

// v2FieldsName is the ignorable v3 field that holds a converted v2 document's
// extra keys and netCDF's own attributes, for which v3 has no other place.
const v2FieldsName = "gozarr.v2_fields"

// convertExtras gives a document's unknown fields the form of the other format.
func convertExtras(extras jsondoc.Object, format int) jsondoc.Object {
	if format == 2 {
		return withExtras(extras.Without(v2FieldsName), v2Part(extras, "fields"))
	}
	var kept, wrapped jsondoc.Object
	for name, v := range extras.Without("node_type", "consolidated_metadata").All() {
		if ignorable(v) && !slices.Contains(v3ArrayFields, name) {
			kept.Set(name, v)
		} else {
			wrapped.Set(name, v)
		}
	}
	return withV2Part(kept, "fields", wrapped)
}

// v2Part returns the "fields" or the "attributes" that a v3 document keeps from its time in v2.
func v2Part(doc jsondoc.Object, part string) jsondoc.Object {
	wrapper, _ := doc.Get(v2FieldsName).Object()
	members, _ := wrapper.Get(part).Object()
	return members
}

func withV2Part(doc jsondoc.Object, part string, members jsondoc.Object) jsondoc.Object {
	if members.Len() == 0 {
		return doc
	}
	wrapper, _ := doc.Get(v2FieldsName).Object()
	wrapper = wrapper.With("must_understand", jsondoc.Value("false")).With(part, members.Value())
	return doc.With(v2FieldsName, wrapper.Value())
}

// withExtras adds to doc, which nothing shares, the fields that it lacks.
func withExtras(doc, extras jsondoc.Object) jsondoc.Object {
	for name, v := range extras.All() {
		if doc.Get(name) == nil {
			doc.Set(name, v)
		}
	}
	return doc
}
