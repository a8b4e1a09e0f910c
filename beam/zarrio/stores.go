package zarrio

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

var (
	// adapterPattern finds the end of a URL pipeline's root.
	adapterPattern = regexp.MustCompile(`\|[A-Za-z][A-Za-z0-9+.-]*(:|\||$)`)
	zipAdapter     = regexp.MustCompile(`(?i)\|zip(:|\||$)`)
	formatAdapter  = regexp.MustCompile(`(?i)(\|zarr[23])(:[^|]*)?$`)
)

func pipelineRoot(address string) string { return adapterPattern.Split(address, 2)[0] }

// openOnLauncher opens a store, and returns the URL under which workers are to open it.
func openOnLauncher(ctx context.Context, address string, options ...blobstore.Option) (st *blobstore.Store, workerURL string, err error) {
	root := pipelineRoot(address)
	scheme, _, isURL := strings.Cut(root, "://")
	u, err := url.Parse(root)
	local := !isURL || strings.EqualFold(scheme, "file")
	if !local && err == nil {
		if err := checkPublic(u); err != nil {
			return nil, "", err
		}
	}
	if st, err = blobstore.Open(ctx, address, options...); err != nil || !local {
		return st, address, err
	}
	// Workers have another working folder.
	workerURL = pipelineRoot(st.URL())
	adapters := st.URL()[len(workerURL):]
	if i := strings.LastIndexByte(root, '?'); isURL && i >= 0 && strings.Contains(root[i:], "=") {
		workerURL += root[i:]
	}
	workerURL += adapters
	// A store's URL leaves out the format. A name on disk that only looks like one is escaped in it.
	if format := formatAdapter.FindStringSubmatch(address); format != nil && !strings.Contains(workerURL, url.PathEscape(format[1])) {
		workerURL += format[1]
	}
	return st, workerURL, nil
}

// openDestination is openOnLauncher for a store that the workers write.
func openDestination(ctx context.Context, address string) (*blobstore.Store, string, error) {
	path, _, _ := strings.Cut(strings.ToLower(pipelineRoot(address)), "?")
	path = strings.TrimRight(path, "/")
	if strings.HasSuffix(path, ".zip") || strings.HasSuffix(path, ".ozx") || zipAdapter.MatchString(address) {
		return nil, "", fmt.Errorf("%w: many workers cannot write one zip archive", gozarr.ErrUnsupported)
	}
	st, workerURL, err := openOnLauncher(ctx, address)
	if err != nil {
		return nil, "", err
	}
	if _, err = st.Detect(ctx); err == nil && isIndexed(st) {
		err = fmt.Errorf("%w: many workers cannot write to %s: a commit to an Icechunk repository is made by one process, and a kerchunk set takes no writes; write plain Zarr, and copy that in",
			gozarr.ErrUnsupported, st.URL())
	}
	if err != nil {
		return nil, "", errors.Join(err, st.Close())
	}
	return st, workerURL, nil
}

// idleTime is how long a worker keeps a transform's stores open for its next bundle. Beam
// does not say when there will be none.
const idleTime = 30 * time.Second

// A perProcess gives all of a worker's bundles of one transform the same open stores, and so
// the same connections, caches and memory budget.
type perProcess[T any] struct {
	mu      sync.Mutex
	entries map[string]*processEntry[T]
}

type processEntry[T any] struct {
	value  T
	stores []*blobstore.Store
	users  int
	idle   *time.Timer
}

type builder[T any] func(context.Context, []*blobstore.Store) (T, error)

// use runs work with the value of a transform, which build makes from the stores at some
// places. It makes a few attempts, since not every runner retries a bundle.
func (p *perProcess[T]) use(ctx context.Context, transform string, places []Source, build builder[T], work func(T) error) error {
	return retry(ctx, func() error {
		entry, err := p.acquire(ctx, transform, places, build)
		if err != nil {
			return err
		}
		defer p.release(transform, entry)
		return work(entry.value)
	})
}

func (p *perProcess[T]) acquire(ctx context.Context, transform string, places []Source, build builder[T]) (_ *processEntry[T], err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry := p.entries[transform]
	if entry == nil {
		entry = new(processEntry[T])
		for _, place := range places {
			// The store outlives the bundle that opens it.
			st, err := blobstore.Open(context.WithoutCancel(ctx), place.URL, place.options()...)
			if err != nil {
				entry.close()
				return nil, err
			}
			entry.stores = append(entry.stores, st)
		}
		if entry.value, err = build(ctx, entry.stores); err != nil {
			entry.close()
			return nil, err
		}
		if p.entries == nil {
			p.entries = map[string]*processEntry[T]{}
		}
		p.entries[transform] = entry
	}
	entry.users++
	return entry, nil
}

func (p *perProcess[T]) release(transform string, entry *processEntry[T]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry.users--
	if entry.idle != nil {
		entry.idle.Reset(idleTime)
		return
	}
	entry.idle = time.AfterFunc(idleTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if entry.users == 0 && p.entries[transform] == entry {
			delete(p.entries, transform)
			entry.close()
		}
	})
}

func (e *processEntry[T]) close() {
	for _, st := range e.stores {
		_ = st.Close() // Every write has been answered by now.
	}
}

const attempts = 4

// hopeless are the errors that another attempt would meet again.
var hopeless = []error{
	gozarr.ErrInvalid, gozarr.ErrType, gozarr.ErrBounds, gozarr.ErrUnsupported,
	gozarr.ErrTooLarge, gozarr.ErrReadOnly, gozarr.ErrExists,
}

func retry(ctx context.Context, work func() error) error {
	for attempt, pause := 1, 50*time.Millisecond; ; attempt, pause = attempt+1, 4*pause {
		err := work()
		if err == nil || attempt == attempts || slices.ContainsFunc(hopeless, func(kind error) bool { return errors.Is(err, kind) }) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
