//go:build cgo && !purego

package cctx

/*
#include <stdlib.h>
#include <sys/mman.h>

// These are libzstd's, which the binding links. It has no Go form of the first.
typedef struct { void *(*allocate)(void *, size_t); void (*release)(void *, void *); void *opaque; } allocator;
void *ZSTD_createCCtx_advanced(allocator);
size_t ZSTD_freeCCtx(void *);
size_t ZSTD_compressCCtx(void *, void *, size_t, const void *, size_t, int);

static void *allocate(void *opaque, size_t size) {
	const size_t hugePage = 2 << 20;
	if (size < hugePage) {
		return malloc(size);
	}
	size = (size + hugePage - 1) & ~(hugePage - 1);
	void *memory = aligned_alloc(hugePage, size);
	if (memory != NULL) {
		madvise(memory, size, MADV_HUGEPAGE);
	}
	return memory;
}

static void release(void *opaque, void *memory) { free(memory); }

static void *newContext(void) { return ZSTD_createCCtx_advanced((allocator){allocate, release, NULL}); }
*/
import "C"

import (
	"errors"
	"runtime"
	"unsafe"

	libzstd "github.com/DataDog/zstd"
)

// A Context compresses one frame at a time. Its large tables lie in huge pages, because the
// higher levels look up megabytes at random, and would otherwise wait for address translation.
type Context struct{ context unsafe.Pointer }

// New returns a context, which is freed when it is garbage.
func New() *Context {
	c := &Context{C.newContext()}
	runtime.AddCleanup(c, func(context unsafe.Pointer) { C.ZSTD_freeCCtx(context) }, c.context)
	return c
}

// CompressLevel writes a frame at the start of room, whose capacity is libzstd's bound or more.
func (c *Context) CompressLevel(room, src []byte, level int) ([]byte, error) {
	if c.context == nil {
		return nil, errors.New("no memory for a zstd context")
	}
	n := int(C.ZSTD_compressCCtx(c.context, unsafe.Pointer(unsafe.SliceData(room)), C.size_t(cap(room)),
		unsafe.Pointer(unsafe.SliceData(src)), C.size_t(len(src)), C.int(level)))
	runtime.KeepAlive(c)
	if n < 0 {
		return nil, libzstd.ErrorCode(n)
	}
	return room[:n], nil
}
