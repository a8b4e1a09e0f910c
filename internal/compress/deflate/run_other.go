//go:build !amd64 || purego

package deflate

func (f *inflater) run() { f.runPortable() }
