package rechunk

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/staging"
)

// planVersion must change with anything that gives a stored plan other tasks, since the
// record of an unfinished copy is a list of task numbers.
const planVersion = 1

type planJSON struct {
	Version int               `json:"version"`
	Memory  memory            `json:"memory"`
	Nodes   []nodeJSON        `json:"nodes"`
	Chosen  map[string]string `json:"chosen,omitempty"`
}

type nodeJSON struct {
	plannedNode
	Source staging.Documents `json:"source"`
	Copy   staging.Documents `json:"copy"`
}

// MarshalJSON encodes the plan for [Plan.UnmarshalJSON]. The encoding is not for other
// programs to read, and another release may refuse it.
func (p *Plan) MarshalJSON() ([]byte, error) {
	doc := planJSON{Version: planVersion, Memory: p.memory, Chosen: p.chosen}
	for _, n := range p.nodes {
		source, sourceErr := staging.DocumentsOf(n.source)
		copy, copyErr := staging.DocumentsOf(n.copy)
		if err := errors.Join(sourceErr, copyErr); err != nil {
			return nil, n.wrap(err)
		}
		doc.Nodes = append(doc.Nodes, nodeJSON{*n, source, copy})
	}
	return json.Marshal(doc)
}

// UnmarshalJSON decodes what [Plan.MarshalJSON] made.
func (p *Plan) UnmarshalJSON(data []byte) error {
	var doc planJSON
	if err := json.Unmarshal(data, &doc); err != nil {
		return fmt.Errorf("%w: plan: %w", gozarr.ErrInvalid, err)
	}
	if doc.Version != planVersion {
		return fmt.Errorf("%w: a plan of version %d; this release runs version %d", gozarr.ErrUnsupported, doc.Version, planVersion)
	}
	if len(doc.Nodes) == 0 || doc.Nodes[0].Path != "" || min(doc.Memory.Blocks, doc.Memory.InFlight) <= 0 {
		return fmt.Errorf("%w: the plan has no root or no memory", gozarr.ErrInvalid)
	}
	decoded := Plan{memory: doc.Memory, chosen: doc.Chosen}
	for _, encoded := range doc.Nodes {
		n := &encoded.plannedNode
		var sourceErr, copyErr error
		n.source, sourceErr = encoded.Source.Parse()
		n.copy, copyErr = encoded.Copy.Parse()
		if err := errors.Join(sourceErr, copyErr); err != nil {
			return n.wrap(err)
		}
		if !n.consistent() {
			return n.wrap(fmt.Errorf("%w: the plan contradicts itself", gozarr.ErrInvalid))
		}
		decoded.nodes = append(decoded.nodes, n)
	}
	if err := decoded.cutIntoTasks(); err != nil {
		return err
	}
	for _, pass := range slices.Concat(decoded.stages...) {
		if pass.node.decodes() && pass.blockBytes() > decoded.memory.Blocks {
			return pass.node.wrap(fmt.Errorf("%w: the plan's blocks do not fit its memory", gozarr.ErrInvalid))
		}
	}
	*p = decoded
	return nil
}

func (n *plannedNode) consistent() bool {
	if path, err := node.Clean(n.Path); err != nil || path != n.Path || !n.Selection.describes(n) {
		return false
	}
	from, to := n.source.Array, n.copy.Array
	if from == nil || to == nil {
		return from == to && len(n.Hops) == 0
	}
	shape := from.Shape()
	if n.Consolidated || len(n.Files) > 0 || !slices.Equal(shape, to.Shape()) || n.ItemBytes < max(1, from.Type().Size()) ||
		slices.Contains(shape, 0) != (len(n.Hops) == 0) || n.Undecoded && len(n.Hops) > 1 {
		return false
	}
	return !slices.ContainsFunc(n.Hops, func(h plannedHop) bool {
		return len(h.Span) != len(shape) || h.Reads < 0 ||
			slices.ContainsFunc(h.Span, func(span int) bool { return span < 1 || n.Undecoded && span > 1 })
	})
}
