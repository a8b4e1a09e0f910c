package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tinylib/msgp/msgp"
	"go.yaml.in/yaml/v3"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
)

// JSON converts the item's value. The spec version is that of the file that holds it.
func (m MetadataItem) JSON(spec uint8) (json.RawMessage, error) {
	if spec > 1 {
		return flat.FlexToJSON(m.Value)
	}
	var text bytes.Buffer
	if _, err := msgp.UnmarshalAsJSON(&text, m.Value); err != nil || !json.Valid(text.Bytes()) {
		return nil, fmt.Errorf("%w: the value is not MessagePack that JSON could hold", gozarr.ErrCorrupt)
	}
	return text.Bytes(), nil
}

// ConfigKey is the key of the configuration in a repository of spec 1.
const ConfigKey = "config.yaml"

// config is all that is taken from a repository's configuration. Its endpoints are never decoded.
type config struct {
	Containers map[string]struct {
		Name   string `json:"name"       yaml:"name"`
		Prefix string `json:"url_prefix" yaml:"url_prefix"`
	} `json:"virtual_chunk_containers" yaml:"virtual_chunk_containers"`
}

// DecodeContainers returns the URL prefix of each named container of virtual chunks, with a
// trailing slash. The configuration is YAML in spec 1 and FlexBuffers in spec 2. It may be empty.
func DecodeContainers(stored []byte, spec uint8) (map[string]string, error) {
	var c config
	var err error
	if spec == 1 {
		err = yaml.Unmarshal(stored, &c)
	} else if len(stored) > 0 {
		if stored, err = flat.FlexToJSON(stored); err != nil {
			return nil, err
		}
		err = json.Unmarshal(stored, &c)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s", gozarr.ErrCorrupt, quote(err.Error()))
	}
	prefixes := map[string]string{}
	for _, container := range c.Containers {
		prefix := strings.TrimSuffix(container.Prefix, "/") + "/"
		// Of two containers with one name, Icechunk takes the one with the longer prefix.
		rival := prefixes[container.Name]
		if container.Name != "" && container.Prefix != "" && (len(prefix) > len(rival) || len(prefix) == len(rival) && prefix < rival) {
			prefixes[container.Name] = prefix
		}
	}
	return prefixes, nil
}
