package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

func newAttrsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attrs URL",
		Short: "Print or change the attributes of an array or a group",
		Long: `Print or change the attributes of an array or a group.

A value for --set is JSON, or else a string. All changes are made as one, and lose
nothing that another writer changes meanwhile. If a group above is consolidated, a
warning reminds you to consolidate it again.

An array's _FillValue is given as a number, and is stored in the form that xarray
needs for the array's type and version.`,
		Example: `  gozarr attrs era5.zarr/t2m
  gozarr attrs era5.zarr/t2m --get units
  gozarr attrs era5.zarr/t2m --set units=K --set 'valid_range=[150, 350]' --delete history`,
		Args: exactArgs("URL"),
	}
	var edits attributeEdits
	flags := cmd.Flags()
	get := flags.String("get", "", "print only the value of this `key`; a string without quotes, unless --json")
	flags.Var(&edits, "set", "add or replace an attribute; may be repeated")
	flags.StringArrayVar(&edits.deleted, "delete", nil, "remove the attribute with this `key`; may be repeated")
	asJSON := jsonFlag(cmd)
	commitsToBranches(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var change *change
		editing := edits.set.Len()+len(edits.deleted) > 0
		if editing {
			if change, err = beginChange(cmd, args[0]); err != nil {
				return err
			}
			defer change.close()
		} else if flags.Changed(messageFlag) {
			return usagef("--message needs --set or --delete")
		}
		var attributes metadata.Attributes
		err = change.write(cmd.Context(), args[0], storeOptions(cmd), func(ctx context.Context, st *blobstore.Store) error {
			root, err := tree.OpenConsolidated(ctx, st, "")
			if err != nil {
				return err
			}
			if attributes = root.Node.Attributes(); editing {
				attributes, err = a.editAttributes(ctx, st, root.Node, edits)
			}
			if _, ok := attributes.Raw(*get); err == nil && flags.Changed("get") && !ok {
				return noAttribute(*get) // A command that fails makes no commit.
			}
			return err
		})
		if err != nil {
			return err
		}
		switch a.reportCommit(change, *asJSON || flags.Changed("get")); {
		case flags.Changed("get"):
			return a.printAttribute(attributes, *get, *asJSON)
		case *asJSON:
			return a.printJSON(attributes)
		case !editing:
			for _, line := range attributeLines(attributes, math.MaxInt) {
				a.printf("%s\n", line)
			}
		}
		return nil
	}
	return cmd
}

func attributeLines(attributes metadata.Attributes, width int) (lines []string) {
	for _, key := range attributes.Keys() {
		value, _ := attributes.Raw(key)
		lines = append(lines, render.Shorten(render.Escape(key+": "+render.Readable(value)), max(width, 40)))
	}
	return lines
}

func noAttribute(key string) error { return fmt.Errorf("attribute %q %w", key, gozarr.ErrNotFound) }

func (a *app) printAttribute(attributes metadata.Attributes, key string, asJSON bool) error {
	raw, _ := attributes.Raw(key)
	text, isText := jsondoc.Value(raw).Text()
	switch {
	case asJSON || !isText:
		return a.printJSON(jsondoc.Value(raw).Strict().Raw())
	case a.columns > 0:
		text = render.Escape(text)
	}
	a.printf("%s\n", text)
	return nil
}

// attributeEdits is the value of --set, beside that of --delete.
type attributeEdits struct {
	set     metadata.Attributes
	deleted []string
}

func (e *attributeEdits) Type() string   { return "key=value" }
func (e *attributeEdits) String() string { return "" }

func (e *attributeEdits) Set(assignment string) error {
	key, text, ok := strings.Cut(assignment, "=")
	if !ok || key == "" {
		return errors.New("want key=value")
	}
	value, err := jsondoc.Parse([]byte(text))
	if err != nil && strings.IndexAny(text, `[{"`) == 0 {
		return fmt.Errorf("the value starts like JSON but is not: %w", err)
	} else if err != nil {
		value = jsondoc.Text(text)
	}
	e.set, err = e.set.With(key, value.Raw())
	return err
}

func (e *attributeEdits) apply(attributes metadata.Attributes) (_ metadata.Attributes, err error) {
	manifest, _ := attributes.Raw(node.DatasetAttribute)
	edited := attributes
	for _, key := range e.deleted {
		if _, ok := attributes.Raw(key); !ok {
			return attributes, noAttribute(key)
		}
		edited = edited.Without(key)
	}
	for _, key := range e.set.Keys() {
		value, _ := e.set.Raw(key)
		if edited, err = edited.With(key, value); err != nil {
			return attributes, err
		}
	}
	if after, _ := edited.Raw(node.DatasetAttribute); string(after) != string(manifest) {
		return attributes, fmt.Errorf("%w: %s is a dataset's manifest, which only its writer may change", gozarr.ErrInvalid, node.DatasetAttribute)
	}
	return edited, nil
}

// editAttributes stores edits, and warns of what other readers will not make of them.
func (a *app) editAttributes(ctx context.Context, st *blobstore.Store, n metadata.Node, e attributeEdits) (_ metadata.Attributes, err error) {
	var warnings []gozarr.Warning
	if n.Array != nil {
		if e.set, warnings, err = convention.SpellAttributes(ctx, n.Array, e.set); err != nil {
			return e.set, err
		}
	}
	edited, err := e.store(ctx, st, n)
	if err != nil {
		return edited, err
	}
	above, err := group.CheckAbove(ctx, st, "")
	for _, w := range append(warnings, above...) {
		a.warn(w)
	}
	return edited, advise(err, "the attributes were changed")
}

// store applies the edits to the node at the root of a store, and returns the result.
func (e *attributeEdits) store(ctx context.Context, st *blobstore.Store, n metadata.Node) (metadata.Attributes, error) {
	var handle interface {
		UpdateAttributes(context.Context, func(metadata.Attributes) (metadata.Attributes, error)) error
		Attributes() metadata.Attributes
	}
	var err error
	if n.Array != nil {
		handle, err = array.Open(ctx, st, "")
	} else {
		handle, err = group.Open(ctx, st, "")
	}
	if err != nil {
		return metadata.Attributes{}, err
	}
	err = handle.UpdateAttributes(ctx, e.apply)
	return handle.Attributes(), err
}
