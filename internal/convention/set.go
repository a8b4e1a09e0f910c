package convention

import (
	"context"
	"errors"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/metadata"
)

// A Set is a [Convention] that asks each of several in turn.
type Set []Convention

// Check returns the problems that any of the conventions finds, also if one of them fails.
func (s Set) Check(ctx context.Context, h *Hierarchy, n Node) (all []Problem, failures error) {
	for _, c := range s {
		problems, err := c.Check(ctx, h, n)
		all, failures = append(all, problems...), errors.Join(failures, err)
	}
	return all, failures
}

// Convert gives each convention the result of those before it.
func (s Set) Convert(conversion *Conversion) error {
	for _, c := range s {
		if err := c.Convert(conversion); err != nil {
			return err
		}
	}
	return nil
}

// Objects returns all that any of the conventions claims.
func (s Set) Objects(n metadata.Node) (all Objects) {
	for _, c := range s {
		own := c.Objects(n)
		all.Files = append(all.Files, own.Files...)
		all.Links = append(all.Links, own.Links...)
		all.AnyFile = all.AnyFile || own.AnyFile
		all.EveryChunk = all.EveryChunk || own.EveryChunk
		all.CommitsInRoot = all.CommitsInRoot || own.CommitsInRoot
	}
	return all
}

// Warnings checks every node of a hierarchy that is about to be published, and returns the
// problems as warnings.
func (s Set) Warnings(ctx context.Context, h *Hierarchy) ([]gozarr.Warning, error) {
	var warnings []gozarr.Warning
	for _, n := range h.Nodes() {
		problems, err := s.Check(ctx, h, n)
		if err != nil {
			return nil, err
		}
		for _, p := range problems {
			warnings = append(warnings, p.Warning())
		}
	}
	return warnings, nil
}
