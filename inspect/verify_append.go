package inspect

import (
	"context"

	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/intent"
)

// appendIn returns the record of the unfinished append of a member that is a group, or the zero
// Intent. The first call for a group reports it. Only the goroutine that lists may call it.
func (v *verifier) appendIn(ctx context.Context, member int) intent.Intent {
	in, known := v.appends[member]
	if m := v.Members[member]; !known && m.Node.Group != nil {
		var err error
		if in, err = intent.Read(ctx, v.store.Sub(m.Path)); err != nil {
			v.fail(node.Key(m.Path, intent.Name), err)
		} else if in.State != intent.None {
			v.note(Finding{UnfinishedAppend, m.Path, in.Describe(), v.strict})
		}
		v.appends[member] = in
	}
	return in
}

// isGrowing reports whether an unfinished append is adding to the array at a path.
func (v *verifier) isGrowing(ctx context.Context, path string) bool {
	group := v.Owner(path)
	_, grows := v.appendIn(ctx, group).Axes[node.Relative(v.Members[group].Path, path)]
	return grows
}
