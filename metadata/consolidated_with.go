package metadata

import "maps"

// With returns a copy in which the given nodes are added or replaced. The others are kept as they
// were stored, even those that cannot be parsed.
func (c *Consolidated) With(nodes map[string]Node) (*Consolidated, error) {
	changed, err := NewConsolidated(nodes)
	if err != nil {
		return nil, err
	}
	entries := make(map[string]entry, len(c.entries)+len(nodes))
	maps.Copy(entries, c.entries)
	maps.Copy(entries, changed.entries)
	return &Consolidated{entries}, nil
}
