package icechunk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

const (
	// maxUnanswered is how often a change is sent without a clear answer, before its outcome is
	// reported as unknown.
	maxUnanswered = 3
	// aftercareTime limits the work that goes on after the caller's context has ended: learning the
	// outcome of a write, and deleting files that nothing refers to.
	aftercareTime = 30 * time.Second
)

// An update makes one change to the repo file, at most once, however many attempts that takes.
//
// Each attempt first copies the file to a backup with a random name, and writes that name into the
// log. So the log shows whether an attempt was applied. The file never returns to an earlier
// content, so an attempt that is not in the log once the file has changed never will be.
type update struct {
	r *Repository
	// pending has the attempts that may have been applied, or may be yet.
	pending []attempt
	// applied is the entry of the log that the change made, once that is known.
	applied *format.Update
	// litter has the backups of attempts that have failed.
	litter []string
}

type attempt struct {
	entry      format.Update
	backup     string
	after      uint64 // the time of the newest entry in the file that it replaces
	unanswered bool
}

// A repoChange edits the content of the repo file, and returns the entry for its log. It runs again
// whenever another writer comes first.
type repoChange func(*format.Repo) (format.Update, error)

// run applies a change, unless an earlier call has. If it leaves attempts pending, the error wraps
// [gozarr.ErrOutcomeUnknown].
func (u *update) run(ctx context.Context, change repoChange) error {
	defer func() { u.r.deleteFiles(ctx, u.litter); u.litter = nil }()
	for tries := 1; ; tries++ {
		sent := false
		err := u.r.store.Update(ctx, format.RepoKey, maxStoredFile, func(file []byte, exists bool) (blobstore.Change, error) {
			next, err := u.attempt(ctx, file, exists, change)
			sent = next != nil
			return blobstore.Change{Data: next, Skip: !sent, NeverRepeats: true}, err
		})
		unanswered := sent && errors.Is(err, gozarr.ErrOutcomeUnknown)
		switch {
		case err == nil && sent:
			u.succeed(len(u.pending) - 1)
			return nil
		case err == nil, len(u.pending) == 0:
			return err
		case unanswered:
			u.pending[len(u.pending)-1].unanswered = true
		}
		if checkErr := u.check(ctx); checkErr != nil {
			return errUnknown(errors.Join(err, checkErr))
		}
		switch {
		case u.applied != nil && unanswered && u.r.store.Durable():
			return err // The change can be seen, but the disk has not confirmed it.
		case u.applied != nil:
			return nil
		case unanswered && tries < maxUnanswered && ctx.Err() == nil:
			continue
		case len(u.pending) > 0:
			return errUnknown(err)
		case unanswered && ctx.Err() != nil:
			return fmt.Errorf("the change was not applied: %w", ctx.Err())
		case unanswered:
			return fmt.Errorf("%w: the change got no answer, and another writer came first", gozarr.ErrConflict)
		}
		return err
	}
}

func errUnknown(cause error) error {
	if errors.Is(cause, gozarr.ErrOutcomeUnknown) {
		return cause
	}
	return fmt.Errorf("%w: the change may have been applied: %w", gozarr.ErrOutcomeUnknown, cause)
}

// attempt returns the next content of the repo file, or nil if it has the change already.
func (u *update) attempt(ctx context.Context, file []byte, exists bool, change repoChange) ([]byte, error) {
	repo, err := u.r.decodeRepo(file, exists)
	if err != nil {
		return nil, err
	}
	if err := u.settle(ctx, repo); err != nil || u.applied != nil {
		return nil, err
	}
	settings, err := u.r.writeSettings(repo)
	if err != nil {
		return nil, err
	}
	a := attempt{backup: format.NewBackupName(time.Now()), after: newestEntry(repo)}
	if a.entry, err = change(repo); err != nil {
		return nil, err
	}
	repo.Record(a.entry, a.backup, int(settings.LogEntries))
	next, err := format.EncodeRepo(repo)
	if err = checkEncoded(next, err); err != nil {
		return nil, u.r.fileError(format.RepoKey, err)
	}
	if err := u.r.store.Put(ctx, format.BackupKey(a.backup), file); err != nil {
		u.litter = append(u.litter, format.BackupKey(a.backup))
		return nil, notApplied(err)
	}
	u.pending = append(u.pending, a)
	return next, nil
}

func newestEntry(repo *format.Repo) uint64 {
	if len(repo.Updates) == 0 {
		return 0
	}
	return repo.Updates[0].UpdatedAt
}

// check reads the repo file after a failure. It leaves pending only what may still be on its way.
func (u *update) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), aftercareTime)
	defer cancel()
	repo, err := readFile(ctx, u.r, format.RepoKey, maxStoredFile, format.DecodeRepo)
	if err == nil {
		err = u.settle(ctx, repo)
	}
	if err == nil {
		u.drop(func(a attempt) bool { return !a.unanswered })
	}
	return err
}

// settle learns what it can of the pending attempts from a reading of the repo file.
func (u *update) settle(ctx context.Context, repo *format.Repo) error {
	for i, a := range u.pending {
		if logged, err := u.r.hasLogged(ctx, repo, a); err != nil {
			return err
		} else if logged {
			u.succeed(i)
			return nil
		}
	}
	u.drop(func(a attempt) bool { return a.after != newestEntry(repo) })
	return nil
}

func (u *update) succeed(i int) {
	u.applied = new(u.pending[i].entry)
	u.pending = slices.Delete(u.pending, i, i+1)
	u.drop(func(attempt) bool { return true })
}

func (u *update) drop(failed func(attempt) bool) {
	u.pending = slices.DeleteFunc(u.pending, func(a attempt) bool {
		if failed(a) {
			u.litter = append(u.litter, format.BackupKey(a.backup))
		}
		return failed(a)
	})
}

// hasLogged reports whether an attempt was applied. It follows the log back to the attempt's time.
func (r *Repository) hasLogged(ctx context.Context, repo *format.Repo, a attempt) (bool, error) {
	if a.entry.Kind == format.NewCommit && repo.Snapshot(a.entry.New) != nil {
		return true, nil
	}
	for seen := map[string]bool{}; ; {
		earlier := repo.BeforeUpdates
		if earlier == a.backup || slices.ContainsFunc(repo.Updates, func(u format.Update) bool { return u.BackupPath == a.backup }) {
			return true, nil
		}
		if earlier == "" || seen[earlier] || slices.ContainsFunc(repo.Updates, func(u format.Update) bool { return u.UpdatedAt <= a.after }) {
			return false, nil
		}
		seen[earlier] = true
		var err error
		if repo, err = readFile(ctx, r, format.BackupKey(earlier), maxStoredFile, format.DecodeRepo); err != nil {
			return false, r.required(format.BackupKey(earlier), err)
		}
	}
}

// decodeRepo decodes what [blobstore.Store.Update] read, and keeps none of it.
func (r *Repository) decodeRepo(file []byte, exists bool) (*format.Repo, error) {
	if !exists {
		return nil, r.errAbsent()
	}
	repo, err := format.DecodeRepo(bytes.Clone(file))
	if err != nil {
		return nil, r.fileError(format.RepoKey, err)
	}
	return repo, nil
}

// checkSpec refuses to change a repository of spec 1.
func (r *Repository) checkSpec() error {
	if r.spec != format.LatestSpec {
		return fmt.Errorf("%s: %w", r.store.URL(), r.whyReadOnly(Version{}))
	}
	return nil
}

// writeSettings returns how a repository is to be written, unless its status forbids that.
func (r *Repository) writeSettings(repo *format.Repo) (format.Settings, error) {
	if status := repo.Status; status.Availability != format.Online {
		return format.Settings{}, fmt.Errorf("the Icechunk repository %s is %w by its status%s", r.store.URL(), gozarr.ErrReadOnly, status.Why())
	}
	settings, err := format.DecodeSettings(repo.Config)
	if err != nil {
		return settings, r.fileError(format.RepoKey, err)
	}
	return settings, nil
}
