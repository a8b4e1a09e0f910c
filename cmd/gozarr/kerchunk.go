package main

import (
	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	_ "github.com/gozarr/gozarr/blobstore/kerchunk" // for the addresses of reference sets
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
)

// printStoreWarnings shows what a store warns of, such as an absent file of a reference set.
func printStoreWarnings(cmd *cobra.Command) blobstore.Option {
	return blobstore.WithWarnings(func(w gozarr.Warning) { cmd.PrintErrln("warning:", render.Escape(w.String())) })
}
