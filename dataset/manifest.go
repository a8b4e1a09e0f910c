package dataset

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dataset/split"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

const (
	manifestAttribute = node.DatasetAttribute
	manifestFormat    = 1

	// maxLength bounds counts of rows and elements, so that sums of a few cannot overflow.
	maxLength = 1 << 53
)

// manifest is the root's record of one version. docs/dataset-format.md specifies it.
type manifest struct {
	Format    int             `json:"format"`
	ID        string          `json:"id"`
	Version   int             `json:"version"`
	Writer    string          `json:"writer"`
	Commits   []string        `json:"commits"` // the latest first
	ShardRows int             `json:"shard_rows"`
	BlockRows int             `json:"block_rows"`
	Schema    columns         `json:"schema"`
	Splits    []splitManifest `json:"splits"`
	Update    *intent         `json:"update,omitempty"`
}

type splitManifest struct {
	Name         string         `json:"name"`
	Rows         int            `json:"rows"`
	ShardLengths []int          `json:"shard_lengths"`
	Elements     map[string]int `json:"elements"` // the length of each ragged column's values
}

type columnJSON struct {
	Name      string          `json:"name"`
	Type      json.RawMessage `json:"data_type"`
	Shape     []int           `json:"shape"`
	Link      bool            `json:"link,omitempty"`
	Transform string          `json:"transform,omitempty"`
	Follows   string          `json:"follows,omitempty"`
}

func (cs columns) MarshalJSON() ([]byte, error) {
	list := make([]columnJSON, len(cs))
	for i, c := range cs {
		t, err := c.Type.V3()
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", c.Name, err)
		}
		list[i] = columnJSON{c.Name, t, append([]int{}, c.Shape...), c.Link, c.Transform, c.Follows}
	}
	return json.Marshal(list)
}

func (cs *columns) UnmarshalJSON(data []byte) error {
	var list []columnJSON
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	*cs = make(columns, len(list))
	for i, c := range list {
		t, err := dtype.ParseV3(c.Type)
		if err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
		(*cs)[i] = Column{c.Name, t, append([]int(nil), c.Shape...), c.Link, c.Transform, c.Follows}
	}
	return nil
}

// Is reports whether a group is the root of a dataset with a manifest.
func Is(g *metadata.Group) bool {
	if g == nil {
		return false
	}
	_, ok := g.Attributes().Raw(manifestAttribute)
	return ok
}

// manifestOf returns a new copy of a root's manifest, which the caller may change.
func manifestOf(root *metadata.Group) (*manifest, error) {
	if !Is(root) {
		return nil, fmt.Errorf("%w: this is not the root of a dataset with a manifest (the attribute %q); for a split, give the folder above it", gozarr.ErrInvalid, manifestAttribute)
	}
	raw, _ := root.Attributes().Raw(manifestAttribute)
	return parseManifest(raw)
}

func parseManifest(data []byte) (*manifest, error) {
	// The format is read alone first, since a newer one may change everything else.
	var head struct {
		Format int `json:"format"`
	}
	err := json.Unmarshal(data, &head)
	if err == nil && head.Format > manifestFormat {
		return nil, fmt.Errorf("%w: the dataset has format %d, and this version of gozarr reads format %d", gozarr.ErrUnsupported, head.Format, manifestFormat)
	}
	m := new(manifest)
	if err == nil {
		err = json.Unmarshal(data, m)
	}
	if err == nil {
		err = m.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("attribute %q: %w: %s", manifestAttribute, gozarr.ErrCorrupt, err.Error())
	}
	return m, nil
}

func (m *manifest) validate() error {
	within := func(n, least int) bool { return least <= n && n <= maxLength }
	switch {
	case m.Format != manifestFormat:
		return fmt.Errorf("format is %d", m.Format)
	case m.ID == "" || len(m.Splits) == 0:
		return fmt.Errorf("id or splits is missing")
	case !within(m.Version, 0) || !within(m.ShardRows, 1) || !within(m.BlockRows, 1):
		return fmt.Errorf("version (%d), shard_rows (%d) or block_rows (%d) is out of range", m.Version, m.ShardRows, m.BlockRows)
	}
	if err := m.Schema.validate(); err != nil {
		return err
	}
	if err := split.Validate(m.infos()); err != nil {
		return err
	}
	for _, s := range m.Splits {
		if sum := s.info().Rows(); sum != s.Rows || !within(s.Rows, 0) {
			return fmt.Errorf("split %q has %d rows, and its shards have %d", s.Name, s.Rows, sum)
		}
		for _, c := range m.Schema {
			if n, ok := s.Elements[c.Name]; c.stored().IsRagged() && (!ok || !within(n, 0)) {
				return fmt.Errorf("split %q has no valid count of elements for column %q", s.Name, c.Name)
			}
		}
	}
	if m.Update != nil {
		return m.Update.validate(m)
	}
	return nil
}

func (s *splitManifest) info() split.Info {
	return split.Info{Name: s.Name, ShardLengths: slices.Clone(s.ShardLengths)}
}

func (m *manifest) infos() []split.Info {
	infos := make([]split.Info, len(m.Splits))
	for i := range m.Splits {
		infos[i] = m.Splits[i].info()
	}
	return infos
}

func (m *manifest) split(name string) (*splitManifest, error) {
	for i := range m.Splits {
		if m.Splits[i].Name == name {
			return &m.Splits[i], nil
		}
	}
	var names []string
	for _, s := range m.Splits {
		names = append(names, s.Name)
	}
	return nil, fmt.Errorf("unknown split %q: %w; the splits are %s", name, gozarr.ErrNotFound, strings.Join(names, ", "))
}

func (m *manifest) addSplit(name string) error {
	if err := split.Validate(append(m.infos(), split.Info{Name: name})); err != nil {
		return err
	}
	if strings.HasPrefix(name, "__") {
		return fmt.Errorf(`split name %q: %w: Zarr reserves names that start with "__"`, name, gozarr.ErrInvalid)
	}
	for _, s := range m.Splits {
		if strings.EqualFold(s.Name, name) {
			return fmt.Errorf("split %q: %w as %q, and many file systems ignore case", name, gozarr.ErrExists, s.Name)
		}
	}
	s := splitManifest{Name: name, ShardLengths: []int{}, Elements: map[string]int{}}
	for _, c := range m.Schema {
		if c.stored().IsRagged() {
			s.Elements[c.Name] = 0
		}
	}
	m.Splits = append(m.Splits, s)
	return nil
}

// addRows fills the last logical shard, and then begins new ones.
func (s *splitManifest) addRows(n, shardRows int) {
	s.Rows += n
	for n > 0 {
		if len(s.ShardLengths) == 0 || s.ShardLengths[len(s.ShardLengths)-1] >= shardRows {
			s.ShardLengths = append(s.ShardLengths, 0)
		}
		last := &s.ShardLengths[len(s.ShardLengths)-1]
		added := min(n, shardRows-*last)
		*last += added
		n -= added
	}
}

// randomID returns 80 random bits as text.
func randomID() string { return strings.ToLower(rand.Text()[:16]) }
