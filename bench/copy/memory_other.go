//go:build !linux

package main

import (
	"context"
	"errors"
)

func measureMemory(context.Context, string) error {
	return errors.New("peak memory is measured on Linux only")
}
