package zarrio

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/gozarr/gozarr/blobstore"
)

// A Source is a store to read, with what it may refer to. For an Icechunk repository or a kerchunk
// set, the program imports blobstore/icechunk or blobstore/kerchunk. Every worker reads the snapshot
// that the launcher found, whatever is committed while the job runs.
type Source struct {
	URL string
	// AllowedRefs has the arguments of each [blobstore.WithAllowedRefs]: the URL, or "", by the prefix.
	// They travel in the pipeline, so they may hold no secret.
	AllowedRefs map[string]string
}

func (s Source) options() (options []blobstore.Option) {
	for prefix, from := range s.AllowedRefs {
		options = append(options, blobstore.WithAllowedRefs(prefix, from))
	}
	return options
}

// open is openOnLauncher for a source. Once a node has been read, pin the result.
func (s Source) open(ctx context.Context) (st *blobstore.Store, workers Source, err error) {
	workers.AllowedRefs = map[string]string{}
	for prefix, from := range s.AllowedRefs {
		if prefix, err = prefixForWorkers(prefix); err != nil {
			return nil, workers, err
		}
		if from != "" {
			if from, err = prefixForWorkers(from); err != nil {
				return nil, workers, err
			}
		}
		workers.AllowedRefs[prefix] = from
	}
	st, workers.URL, err = openOnLauncher(ctx, s.URL, s.options()...)
	return st, workers, err
}

// prefixForWorkers refuses a URL that may hold a secret, and makes a path absolute.
func prefixForWorkers(prefix string) (string, error) {
	root := pipelineRoot(prefix)
	if !strings.Contains(root, "://") && !strings.HasPrefix(root, "file:") && root != "" {
		absolute, err := filepath.Abs(root)
		return absolute + prefix[len(root):], err
	}
	// A prefix need not be percent-encoded, and it is not its path that could hold a secret.
	u, err := url.Parse(strings.ReplaceAll(root, "%", "%25"))
	if err != nil {
		return prefix, nil // Opening the store refuses it.
	}
	if _, query, ok := strings.Cut(root, "?"); ok {
		u.RawQuery = query
	}
	return prefix, checkPublic(u)
}

// pin makes the URL name the very repository, snapshot or set that the launcher's store reads.
// A branch may move, and an address without an adapter is recognised only by reading a node.
func (s *Source) pin(st *blobstore.Store) {
	if !isIndexed(st) {
		return
	}
	pinned := st.PinnedURL()
	root := pipelineRoot(pinned)
	place, _, _ := strings.Cut(root, "?")
	// A store's URL leaves out most parameters, and has "prefix" in its path.
	if _, text, ok := strings.Cut(pipelineRoot(s.URL), "?"); ok {
		query, _ := url.ParseQuery(text)
		if !strings.HasPrefix(place, "http") {
			query.Del("prefix")
		}
		if len(query) > 0 {
			place += "?" + query.Encode()
		}
	}
	s.URL = place + pinned[len(root):]
}

// isIndexed reports whether a store is known to be a repository or a reference set.
func isIndexed(st *blobstore.Store) bool { return st.Gathers() }
