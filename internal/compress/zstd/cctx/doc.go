// Package cctx makes libzstd's compression contexts. It is empty without cgo. It stands apart
// from package zstd because Go allows no package both C and assembly.
package cctx
