//go:build !unix

package openfiles

func softLimit() uint64 { return highestLimit }
