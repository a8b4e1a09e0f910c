package wire

import "context"

type undividedKey struct{}

// Undivided returns a context in which a whole object is read with one request, however large it is.
func Undivided(ctx context.Context) context.Context {
	return context.WithValue(ctx, undividedKey{}, true)
}

// MayDivide reports whether a whole object may be read as parallel ranges.
func MayDivide(ctx context.Context) bool { return ctx.Value(undividedKey{}) == nil }
