package format

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
)

// Settings are the part of a repository's configuration that concerns a writer.
type Settings struct {
	// InlineBytes is the size up to which a chunk lies in its manifest.
	InlineBytes uint16 `json:"inline_chunk_threshold_bytes"`
	// LogEntries is how many entries of the log the repo file holds.
	LogEntries uint16 `json:"num_updates_per_repo_info_file"`
	Manifest   struct {
		Splitting struct {
			// Each rule is a condition on arrays, and a list of splitSize.
			Rules [][2]json.RawMessage `json:"split_sizes"`
		} `json:"splitting"`
	} `json:"manifest"`
}

// DecodeSettings decodes the configuration of a repo file. It may be empty.
func DecodeSettings(config []byte) (Settings, error) {
	s := Settings{InlineBytes: 512, LogEntries: 1000}
	if len(config) == 0 {
		return s, nil
	}
	text, err := flat.FlexToJSON(config)
	if err != nil {
		return s, fmt.Errorf("its configuration: %w", err)
	}
	if err := json.Unmarshal(text, &s); err != nil {
		return s, fmt.Errorf("%w: its configuration: %s", gozarr.ErrCorrupt, quote(err.Error()))
	}
	return s, nil
}

// A splitSize says how many chunks a manifest spans along the axes that meet a condition.
type splitSize struct {
	Condition json.RawMessage `json:"condition"`
	Chunks    uint32          `json:"num_chunks"`
}

// SplitSizes returns how many chunks a manifest of an array may span along each axis, or 0 where
// there is no rule. The first rule that matches an axis counts. One that is not understood matches
// nothing, since any split is valid.
func (s Settings) SplitSizes(array *Node) []uint32 {
	sizes := make([]uint32, len(array.Array.Shape))
	for _, rule := range s.Manifest.Splitting.Rules {
		var options []splitSize
		if !matchesArray(rule[0], array.Path) || json.Unmarshal(rule[1], &options) != nil {
			continue
		}
		for axis := range sizes {
			i := slices.IndexFunc(options, func(o splitSize) bool { return matchesAxis(o.Condition, array.Array, axis) })
			if i >= 0 && sizes[axis] == 0 {
				sizes[axis] = options[i].Chunks
			}
		}
	}
	return sizes
}

func matchesArray(condition json.RawMessage, arrayPath string) bool {
	type pattern struct{ Regex string }
	var c struct {
		Or, And []json.RawMessage
		Path    *pattern `json:"path_matches"`
		Name    *pattern `json:"name_matches"`
	}
	if json.Unmarshal(condition, &c) != nil {
		return string(condition) == `"any_array"`
	}
	switch {
	case c.Path != nil:
		return matches(c.Path.Regex, arrayPath)
	case c.Name != nil:
		return arrayPath != "/" && matches(c.Name.Regex, path.Base(arrayPath))
	case c.And != nil:
		return !slices.ContainsFunc(c.And, func(part json.RawMessage) bool { return !matchesArray(part, arrayPath) })
	}
	return slices.ContainsFunc(c.Or, func(part json.RawMessage) bool { return matchesArray(part, arrayPath) })
}

func matchesAxis(condition json.RawMessage, array *Array, axis int) bool {
	var c struct {
		Axis          *int
		DimensionName *string
	}
	if json.Unmarshal(condition, &c) != nil {
		return string(condition) == `"Any"`
	}
	if names := array.DimensionNames; c.DimensionName != nil && axis < len(names) {
		return names[axis].Named && matches(*c.DimensionName, names[axis].Name)
	}
	return c.Axis != nil && *c.Axis == axis
}

func matches(pattern, text string) bool {
	matched, _ := regexp.MatchString(pattern, text)
	return matched
}
