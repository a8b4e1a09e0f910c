package blobstore

import "context"

// Interrupted returns a view of a store that calls hook before and after each operation, and fails with its error.
func (s *Store) Interrupted(hook func() error) *Store {
	return &Store{shared: s.shared, backend: interrupted{s.backend, hook}, prefix: s.prefix, view: true}
}

type interrupted struct {
	backend
	hook func() error
}

func (b interrupted) run(op func() error) error {
	if err := b.hook(); err != nil {
		return err
	}
	result := op()
	if err := b.hook(); err != nil {
		return err
	}
	return result
}

func (b interrupted) get(ctx context.Context, key string, limit int64, alloc func(int) []byte) (data []byte, err error) {
	err = b.run(func() error { data, err = b.backend.get(ctx, key, limit, alloc); return err })
	return data, err
}

func (b interrupted) stat(ctx context.Context, key string) (info Info, err error) {
	err = b.run(func() error { info, err = b.backend.stat(ctx, key); return err })
	return info, err
}

// snapshot has no hook after it, since a failure there would leave its file open.
func (b interrupted) snapshot(ctx context.Context, key string, known Info) (objectVersion, error) {
	if err := b.hook(); err != nil {
		return nil, err
	}
	return b.backend.snapshot(ctx, key, known)
}

func (b interrupted) put(ctx context.Context, key string, data []byte) error {
	return b.run(func() error { return b.backend.put(ctx, key, data) })
}

func (b interrupted) create(ctx context.Context, key string, data []byte) error {
	return b.run(func() error { return b.backend.create(ctx, key, data) })
}

func (b interrupted) update(ctx context.Context, key string, limit int64, f updateFunc) error {
	return b.run(func() error { return b.backend.update(ctx, key, limit, f) })
}

func (b interrupted) delete(ctx context.Context, key string) error {
	return b.run(func() error { return b.backend.delete(ctx, key) })
}

func (b interrupted) list(ctx context.Context, dir string, shallow bool, visit func(Entry) error) error {
	return b.run(func() error { return b.backend.list(ctx, dir, shallow, visit) })
}

func (b interrupted) batch() (backend, func() error) {
	view, commit := b.backend.batch()
	return interrupted{view, b.hook}, func() error { return b.run(commit) }
}
