package main

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/address"
)

// A repoAddress is the address of a repository, of one of its versions, or of a node in one.
type repoAddress struct {
	files   string // the address of the repository itself
	adapted bool   // "|icechunk:" follows that
	version icechunk.Version
	node    string
	format  int
}

// parseRepoAddress takes an address that does not end in "|icechunk:" for that of a repository.
func parseRepoAddress(text string) (r repoAddress, _ error) {
	p, err := address.Parse(text)
	last := len(p.Adapters) - 1
	if err != nil || last < 0 || p.Adapters[last].Name != "icechunk" {
		return repoAddress{files: text}, nil // Opening it reports any error.
	}
	version, inside, err := p.Adapters[last].Versioned()
	if err == nil && version != "" {
		r.version, err = icechunk.ParseVersion(version)
	}
	if r.node = path.Join(inside, p.Node); node.IsDocument(path.Base(r.node)) {
		r.node, _ = path.Split(r.node)
	}
	r.node = strings.TrimSuffix(r.node, "/")
	r.files, r.adapted, r.format = address.Pipeline{Root: p.Root, Adapters: p.Adapters[:last]}.Place(), true, p.Format
	return r, err
}

// open returns the repository, and the store beneath it, which the caller closes.
func (r repoAddress) open(cmd *cobra.Command, options []blobstore.Option) (*icechunk.Repository, *blobstore.Store, error) {
	files, err := blobstore.Open(cmd.Context(), r.files, options...)
	if err != nil {
		return nil, nil, err
	}
	repo, err := icechunk.Open(cmd.Context(), files)
	if err != nil {
		return nil, nil, errors.Join(err, files.Close())
	}
	return repo, files, nil
}

// wholeRepository parses the URL of a repo command.
func wholeRepository(text string) (repoAddress, error) {
	r, err := parseRepoAddress(text)
	if err == nil && r.node != "" {
		err = usagef("history belongs to the whole repository, so leave the path %q out of the address", r.node)
	}
	return r, err
}

// withRepository calls f with the repository and the version that an address names.
func withRepository(cmd *cobra.Command, text string, options []blobstore.Option, f func(context.Context, *icechunk.Repository, icechunk.Version) error) error {
	r, err := wholeRepository(text)
	if err != nil {
		return err
	}
	repo, files, err := r.open(cmd, options)
	if err != nil {
		return err
	}
	return errors.Join(f(cmd.Context(), repo, r.version), files.Close())
}
