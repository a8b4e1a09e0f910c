package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/internal/wording"
)

const (
	forbiddenAsMissingFlag = "forbidden-as-missing"
	allowRefsFlag          = "allow-refs"
)

// storeOptions returns what the flags of every command ask of a store that it reads.
func storeOptions(cmd *cobra.Command) []blobstore.Option {
	options := referenceOptions(cmd)
	if on, _ := cmd.Flags().GetBool(forbiddenAsMissingFlag); on {
		options = append(options, blobstore.WithForbiddenAsMissing())
	}
	return options
}

// referenceOptions returns the part of storeOptions that also applies to a store that is written.
func referenceOptions(cmd *cobra.Command) (options []blobstore.Option) {
	// GetStringArray would pass the values through CSV, which loses an empty one.
	if flag := cmd.Flags().Lookup(allowRefsFlag); flag != nil {
		for _, text := range flag.Value.(pflag.SliceValue).GetSlice() {
			options = append(options, blobstore.WithAllowedRefs(blobstore.SplitAllowedRefs(text)))
		}
	}
	if a, ok := cmd.Context().Value(appKey{}).(*app); ok {
		options = append(options, blobstore.WithWarnings(a.warnOfStore))
	}
	return options
}

// appKey holds the *app in a command's context.
type appKey struct{}

// prepareStores runs before every command. It makes a bad --allow-refs wrong usage here, because the
// error of a flag's own parser would quote all of its value, secrets too.
func (a *app) prepareStores(cmd *cobra.Command, _ []string) error {
	cmd.SetContext(context.WithValue(cmd.Context(), appKey{}, a))
	st, err := blobstore.Open(cmd.Context(), "mem://", referenceOptions(cmd)...)
	if err != nil {
		return usagef("--%s: %w", allowRefsFlag, errors.Unwrap(err))
	}
	return st.Close()
}

// A source is a store that a command was pointed at, and how it was opened.
type source struct {
	*blobstore.Store
	address string
	options []blobstore.Option
}

func openSource(ctx context.Context, address string, options []blobstore.Option) (source, error) {
	st, err := blobstore.Open(ctx, address, options...)
	return source{st, address, options}, err
}

type (
	storeFunc = func(context.Context, *blobstore.Store) error
	runFunc   = func(*cobra.Command, []string) error
)

// onStore returns a RunE that calls f with the store that the first argument names.
func onStore(f storeFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		return withStore(cmd.Context(), args[0], storeOptions(cmd), f)
	}
}

func withStore(ctx context.Context, address string, options []blobstore.Option, f storeFunc) error {
	src, err := openSource(ctx, address, options)
	if err != nil {
		return err
	}
	return errors.Join(src.explain(ctx, f(ctx, src.Store)), src.Close())
}

// withoutFlagAdvice is for the errors of a store to which --forbidden-as-missing does not apply.
func withoutFlagAdvice(err error) error {
	if err == nil {
		return nil
	}
	return rewordedError{err, strings.NewReplacer(
		string(wording.ForbiddenAsMissing), "",
		string(wording.S3ForbiddenAsMissing), render.ForbiddenInDestination,
	).Replace(err.Error())}
}
