package main

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/rechunk"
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
	chunks, shards lengths
	codec          string
	format         int
}

var layoutFlagNames = []string{"chunks", "shards", "codec", "zarr-format"}

func (l *layoutFlags) register(cmd *cobra.Command, example string) {
	flags := cmd.Flags()
	l.shards.allowNone = true
	flags.Var(&l.chunks, "chunks", "chunk shape, as in "+example+"; the inner chunk under --shards")
	flags.Var(&l.shards, "shards", "shard shape, written like --chunks and a multiple of it, or none")
	flags.Var((*codecChoice)(&l.codec), "codec", "auto, none, crc32c, zstd[:LEVEL], gzip[:LEVEL] or blosc[:lz4,5,shuffle]")
	flags.Var((*zarrFormat)(&l.format), "zarr-format", "Zarr format version: 2 or 3")
	completeWith(cmd, "chunks")
	completeWith(cmd, "shards", "none")
	completeWith(cmd, "codec", append(slices.Sorted(maps.Keys(codectraits.Shorthands())), "none", array.AutoCompression)...)
	completeWith(cmd, "zarr-format", "2", "3")
}

// lengths is a flag value such as "64,64" or "time=-1,lat=16".
type lengths struct {
	rechunk.Lengths
	text      string
	allowNone bool
}

func (l *lengths) Type() string   { return "lengths" }
func (l *lengths) String() string { return l.text }

func (l *lengths) none() bool { return l.text == "none" }

func (l *lengths) Set(text string) (err error) {
	if l.text, l.Lengths = text, (rechunk.Lengths{}); text == "none" && l.allowNone {
		return nil
	}
	if l.Lengths, err = rechunk.ParseLengths(text); err != nil {
		return errors.New("want positive integers or -1, all by position as in 64,64 or all by name as in time=-1,lat=16")
	}
	return nil
}

// codecChoice is a flag value that array.Spec.Compression takes, or auto.
type codecChoice string

func (c *codecChoice) Type() string   { return "codec" }
func (c *codecChoice) String() string { return string(*c) }

func (c *codecChoice) Set(text string) error {
	*c = codecChoice(text)
	if text == array.AutoCompression {
		return nil
	}
	_, err := array.Spec{Shape: []int{1}, Type: dtype.Float32, Compression: text}.Metadata()
	return err
}

// describeChoice says what --codec auto came to for the array at a path.
func describeChoice(path, compression string, noChecksum bool) string {
	line := "chose --codec " + compression
	if noChecksum {
		line += " (no checksum in Zarr v2; zstd has one)"
	}
	if path == "" {
		return line
	}
	return path + ": " + line
}

// lacksChecksum reports whether a choice of --codec auto has no checksum in a Zarr format.
func lacksChecksum(compression string, format int) bool {
	return format == 2 && strings.HasPrefix(compression, "blosc")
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

// quantity is a flag value that counts something.
type quantity struct{ n, least int }

func quantityFlag(cmd *cobra.Command, name string, value, least int, usage string) *int {
	q := &quantity{value, least}
	cmd.Flags().Var(q, name, usage)
	completeWith(cmd, name)
	return &q.n
}

func (q *quantity) Type() string   { return "N" }
func (q *quantity) String() string { return strconv.Itoa(q.n) }

func (q *quantity) Set(text string) (err error) {
	if q.n, err = strconv.Atoi(text); err != nil || q.n < q.least {
		return errors.New("want a whole number from " + strconv.Itoa(q.least))
	}
	return nil
}

// byteSize is a flag value such as "256MiB" or "2GB".
type byteSize int64

func (s *byteSize) Type() string { return "size" }

func (s *byteSize) String() string {
	if *s == 0 {
		return "0"
	}
	return strings.NewReplacer(".0 ", "", " ", "").Replace(wording.Size(int64(*s)))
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
