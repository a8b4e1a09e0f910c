package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
)

// selHelp explains --sel and --decode in the help of each command that has both.
const selHelp = `--sel selects by the coordinates in the groups above the array, as xarray stores them:

  lat=51.5         the nearest value
  lat=-35..65      all between the bounds, both included; either may be left out
  lon=-70..40      on a longitude, the arc eastward
  time=2024-02     all of that period, in the coordinate's own calendar
  level=500,850    exactly those values

--select counts the array's own axes, and can take those that --sel does not.
--decode applies scale_factor and add_offset, gives NaN for missing values, and dates
for times. Without it values stay as stored.`

// labelSelectors is the value of --sel, which may be repeated.
type labelSelectors []cf.Selector

func (l *labelSelectors) register(cmd *cobra.Command) {
	cmd.Flags().Var(l, "sel", "select by coordinate, as in lat=51.5, lon=-70..40 or time=2024-02; repeatable")
	completeWith(cmd, "sel")
}

func (l *labelSelectors) Type() string { return "NAME=WHERE" }

func (l *labelSelectors) String() string {
	texts := make([]string, len(*l))
	for i, s := range *l {
		texts[i] = s.String()
	}
	return strings.Join(texts, ", ")
}

func (l *labelSelectors) Set(text string) error {
	s, err := cf.ParseSelector(text)
	if err != nil {
		return errors.New("want NAME=VALUE, NAME=FROM..TO or NAME=A,B,C")
	}
	*l = append(*l, s)
	return nil
}

// viewFlags are --select, --sel and --decode.
type viewFlags struct {
	*selection
	labels labelSelectors
	decode bool
	// needCoordinates is for a command to set, if it shows coordinates that --sel does not name.
	needCoordinates bool
	cmd             *cobra.Command
}

func newViewFlags(cmd *cobra.Command, usage string) *viewFlags {
	f := &viewFlags{selection: selectFlag(cmd, usage), cmd: cmd}
	f.labels.register(cmd)
	cmd.Flags().BoolVar(&f.decode, "decode", false, "give physical values, with NaN for missing ones and dates for times")
	return f
}

// open selects from the array at the root of a store. It looks at the group above only if
// the flags call for that, and only then does the view have a variable. Close the view.
func (f *viewFlags) open(ctx context.Context, st *blobstore.Store) (v view, err error) {
	if len(f.labels) == 0 && !f.decode && !f.needCoordinates {
		return f.selection.open(ctx, st)
	}
	place := st.URL()
	parent, name := st.Parent()
	v.parent = parent
	v.variable, err = f.openVariable(ctx, st, parent, name)
	if st.URL() != place {
		// The address has turned out to lead into a repository or a reference set. The parent may
		// lie outside that, where every chunk would seem to be missing.
		v.close()
		return f.open(ctx, st)
	}
	if err == nil && parent != nil && (len(f.labels) > 0 || f.needCoordinates) {
		err = v.inheritCoordinates(ctx)
	}
	if err == nil {
		err = f.narrow(ctx, &v)
	}
	if err != nil {
		v.close()
		return view{}, err
	}
	return v, nil
}

// narrow applies --select and --sel to a view's variable, and fills in the rest of the view.
func (f *viewFlags) narrow(ctx context.Context, v *view) (err error) {
	v.array = v.variable.Array()
	if err := v.array.Supported(); err != nil {
		return err
	}
	if v.variable, err = v.variable.Slice(f.selectors...); err != nil {
		return err
	}
	if v.variable, err = v.variable.Select(ctx, f.labels...); err != nil {
		return err
	}
	v.selectors = v.variable.Indices()
	v.shape, err = v.array.SelectionShape(v.selectors...)
	return err
}
