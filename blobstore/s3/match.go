package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

// A matchForm is how a server wants the ETag in If-Match. HTTP says quoted, but some versions of
// Ceph, and DigitalOcean Spaces, answer that with 412 whatever the object holds. Sending it bare
// to all would not do: R2 rejects that, and a server may ignore a header that is malformed.
type matchForm = int32

const (
	formUnknown matchForm = iota
	formQuoted
	formBare
	formNone // neither gives a compare-and-swap
)

// longLosingRun is how many failures on one key raise the question of the form, even though each
// was on another version. A busy rival would otherwise keep it from ever being raised.
const longLosingRun = 32

// A matcher learns a server's matchForm.
type matcher struct {
	form    atomic.Int32
	probing chan struct{} // held while the server is tested

	mu     sync.Mutex
	failed map[string]failedWrites // by key, until the form is known
}

type failedWrites struct {
	version string // that the latest one named
	count   int
}

// noteFailure records a failed write. It reports whether the last one of that key named the same
// version, and how many have failed.
func (m *matcher) noteFailure(key, version string) (repeated bool, count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failed == nil {
		m.failed = map[string]failedWrites{}
	}
	last := m.failed[key]
	m.failed[key] = failedWrites{version, last.count + 1}
	return last.version == version, last.count + 1
}

func (m *matcher) settle(form matchForm) {
	m.form.CompareAndSwap(formUnknown, form)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failed = nil
}

func unquote(etag string) string { return strings.Trim(etag, `"`) }

// writeIfVersion calls put with the If-Match that the server takes for a version. The form is
// known from the first success, and a lost race costs no further request before that.
func (d *driver) writeIfVersion(ctx context.Context, key, version string, put func(ifMatch string) error) error {
	m := &d.matcher
	switch form := m.form.Load(); {
	case form == formQuoted, version == unquote(version):
		return put(version)
	case form == formBare:
		return put(unquote(version))
	case form == formNone:
		return fmt.Errorf("%w: the server does not honour If-Match, with the ETag in quotes or without", gozarr.ErrUnsupported)
	}
	err := put(version)
	if err == nil {
		m.settle(formQuoted)
		return nil
	}
	repeated, failures := m.noteFailure(key, version)
	if !errors.Is(err, gozarr.ErrConflict) {
		return err
	}
	var testErr error
	if failures%longLosingRun == 0 {
		testErr = d.learnForm(ctx, key)
	} else if repeated {
		testErr = d.learnFormIfCurrent(ctx, key, version)
	}
	// Only a passing failure of the test is reported. Any other leaves the conflict standing.
	if transient, ok := errors.AsType[*wire.Transient](testErr); ok {
		transient.NotApplied = true
		return transient
	}
	if form := m.form.Load(); form == formBare || form == formNone {
		return d.writeIfVersion(ctx, key, version, put)
	}
	return err
}

// learnFormIfCurrent tests the server only if the version that it refused is still the object's.
func (d *driver) learnFormIfCurrent(ctx context.Context, key, version string) error {
	if object, err := d.Stat(ctx, key); err != nil || object.Version != version {
		return err
	}
	return d.learnForm(ctx, key)
}

// learnForm tests the server, unless another write has done so meanwhile.
func (d *driver) learnForm(ctx context.Context, key string) error {
	select {
	case d.matcher.probing <- struct{}{}:
		defer func() { <-d.matcher.probing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if d.matcher.form.Load() != formUnknown {
		return nil
	}
	form, err := d.probe(ctx, key+".__probe-"+rand.Text()[:8])
	if err == nil {
		d.matcher.settle(form)
	}
	return err
}

// probe tries each form on a scratch object, since a condition that is ignored would cost a real
// one another writer's change.
func (d *driver) probe(ctx context.Context, scratch string) (matchForm, error) {
	defer d.discard(ctx, scratch)
	input := d.putInput(scratch)
	etag, err := d.put(ctx, input, nil)
	if err != nil {
		return formUnknown, classify(err)
	}
	if etag = unquote(etag); etag == "" {
		return formUnknown, errors.New("the server gave no ETag")
	}
	// The first of these that the server accepts decides.
	for _, try := range []struct {
		ifMatch string
		form    matchForm
	}{{`"` + etag + `"`, formQuoted}, {strings.Repeat("0", len(etag)), formNone}, {etag, formBare}} {
		input.IfMatch = aws.String(try.ifMatch)
		if _, err := d.put(ctx, input, nil); err == nil {
			return try.form, nil
		} else if parse(err).status != http.StatusPreconditionFailed {
			return formUnknown, classify(err)
		}
	}
	return formNone, nil
}

// discard deletes a scratch object, even if the write has been cancelled.
func (d *driver) discard(ctx context.Context, scratch string) {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	for pause := 5 * time.Millisecond; pause < time.Second; pause *= 2 {
		if _, transient := errors.AsType[*wire.Transient](d.Delete(ctx, scratch, "")); !transient {
			return
		}
		time.Sleep(pause)
	}
}
