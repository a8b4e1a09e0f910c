package main

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/address"
)

// explain adds to a command's failure what the source is, if that is a file and no node. On disk
// Open has seen so already. Elsewhere it takes requests, which only a failure is worth.
func (s source) explain(ctx context.Context, failure error) error {
	if indexed := s.Gathers(); indexed || s.LocalFolder() || !mayMeanNoNode(failure) {
		return failure
	}
	switch _, err := node.LoadConsolidated(ctx, s.Store, ""); {
	case errors.Is(err, gozarr.ErrCorrupt):
		if data, _ := node.Read(ctx, s.Store, node.ZarrJSON); address.Identify(data) == address.HTML {
			return advise(failure, "%s is %s, as some servers send for any path", node.ZarrJSON, address.HTML)
		}
	case mayMeanNoNode(err):
		if finding := s.findFile(ctx); finding != "" {
			return advise(failure, "%s", finding)
		}
	}
	return failure
}

func mayMeanNoNode(err error) bool {
	return errors.Is(err, gozarr.ErrNotFound) || errors.Is(err, fs.ErrPermission) || errors.Is(err, gozarr.ErrCorrupt)
}

// findFile describes the file at the source's address or just above it, or returns "".
func (s source) findFile(ctx context.Context) string {
	// An address such as data.nc/forecast/t2m goes on inside the file.
	const levelsAbove = 3
	p, err := address.Parse(s.address)
	if err != nil {
		return ""
	}
	p.Node = ""
	for level := range 1 + levelsAbove {
		archive, err := blobstore.Open(ctx, p.Place()+"|zip:", s.options...)
		if err == nil {
			defer archive.Close()
			if strings.HasPrefix(s.URL(), archive.URL()) {
				return "" // The source is in this archive already.
			}
			return "there is a zip archive, whose address is " + archive.URL()
		}
		if other, ok := errors.AsType[address.NotStoreError](err); ok {
			if level > 0 && other.Kind == address.HTML {
				return "" // It is a server's page about a folder.
			}
			if strings.Contains(s.URL(), "|kerchunk:") {
				return "" // The source is in this set already.
			}
			if other.Kind.MayBeReferenceSet(other.Name) {
				return other.Finding() + `; if it is a kerchunk reference set, put "|kerchunk:" after its name`
			}
			return other.Finding()
		}
		root, parseErr := url.Parse(p.Root)
		if !mayMeanNoNode(err) || parseErr != nil || !s.Remote() || len(p.Adapters) > 0 {
			return ""
		}
		p.Root = root.JoinPath("..").String()
	}
	return ""
}
