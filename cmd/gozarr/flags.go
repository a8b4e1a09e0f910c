package main

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/render"
)

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print one JSON document")
}

// completeWith offers fixed words for a flag that is already defined.
func completeWith(cmd *cobra.Command, flag string, words ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// layoutFlags are the choices for a new array. A zero field was not given.
type layoutFlags struct {
	chunks, shards []int
	codec          string
	format         int
}

var layoutFlagNames = []string{"chunks", "shards", "codec", "zarr-format"}

func (l *layoutFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var((*lengths)(&l.chunks), "chunks", "chunk shape, as in 64,64; the inner chunk under --shards")
	flags.Var((*lengths)(&l.shards), "shards", "shard shape, as in 512,512; a multiple of --chunks")
	flags.Var((*codecChoice)(&l.codec), "codec", "none, zstd[:LEVEL], gzip[:LEVEL] or blosc[:lz4,5,shuffle]")
	flags.Var((*zarrFormat)(&l.format), "zarr-format", "Zarr format version: 2 or 3")
	completeWith(cmd, "chunks")
	completeWith(cmd, "shards")
	completeWith(cmd, "codec", "none", "zstd", "gzip", "blosc")
	completeWith(cmd, "zarr-format", "2", "3")
}

// lengths is a flag value such as "64,64".
type lengths []int

func (l *lengths) Type() string   { return "lengths" }
func (l *lengths) String() string { return strings.ReplaceAll(render.Ints(*l), " ", "") }

func (l *lengths) Set(text string) error {
	*l = nil
	for part := range strings.SplitSeq(strings.TrimSuffix(strings.Trim(text, "()[] "), ","), ",") {
		n, err := strconv.Atoi(strings.TrimSpace(part))
		if err != nil || n <= 0 {
			return errors.New("want positive integers, as in 64,64")
		}
		*l = append(*l, n)
	}
	return nil
}

// codecChoice is a flag value that array.Spec.Compression takes.
type codecChoice string

func (c *codecChoice) Type() string   { return "codec" }
func (c *codecChoice) String() string { return string(*c) }

func (c *codecChoice) Set(text string) error {
	*c = codecChoice(text)
	_, err := array.Spec{Shape: []int{1}, Type: dtype.Float32, Compression: text}.Metadata()
	return err
}

type zarrFormat int

func (f *zarrFormat) Type() string   { return "version" }
func (f *zarrFormat) String() string { return strconv.Itoa(int(*f)) }

func (f *zarrFormat) Set(text string) error {
	if text != "2" && text != "3" {
		return errors.New("want 2 or 3")
	}
	*f = zarrFormat(text[0] - '0')
	return nil
}

// byteSize is a flag value such as "256MiB" or "2GB".
type byteSize int64

func (s *byteSize) Type() string { return "size" }

func (s *byteSize) String() string {
	if *s == 0 {
		return "0"
	}
	return strings.NewReplacer(".0 ", "", " ", "").Replace(render.Size(int64(*s)))
}

func (s *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n > math.MaxInt64 {
		return errors.New("want a size, as in 256MiB")
	}
	*s = byteSize(n)
	return nil
}

// choice is a flag value from a fixed list.
type choice struct {
	value string
	among []string
}

func (c *choice) Type() string   { return "name" }
func (c *choice) String() string { return c.value }

func (c *choice) Set(text string) error {
	if !slices.Contains(c.among, text) {
		return errors.New("want one of " + strings.Join(c.among, ", "))
	}
	c.value = text
	return nil
}
