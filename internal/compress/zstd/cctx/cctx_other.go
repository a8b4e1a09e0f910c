//go:build cgo && !purego && !linux

package cctx

import libzstd "github.com/DataDog/zstd"

// A Context compresses one frame at a time.
type Context struct{ libzstd.Ctx }

// New returns a context, which is freed when it is garbage.
func New() *Context { return &Context{libzstd.NewCtx()} }
