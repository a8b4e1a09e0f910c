// Gozarr-beam copies and rechunks a Zarr array or group on an Apache Beam runner.
//
//	gozarr-beam [layout flags] [Beam's flags] SRC DST
//
// The layout flags are those of gozarr copy. It exits with 0 on success, 1 on failure and 2
// on wrong usage.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"
	"github.com/dustin/go-humanize"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/beam/zarrio"
	"github.com/gozarr/gozarr/blobstore"
	_ "github.com/gozarr/gozarr/blobstore/azure"
	_ "github.com/gozarr/gozarr/blobstore/gcs"
	_ "github.com/gozarr/gozarr/blobstore/icechunk"
	_ "github.com/gozarr/gozarr/blobstore/kerchunk"
	_ "github.com/gozarr/gozarr/blobstore/s3"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/rechunk"
)

const usage = `Usage: gozarr-beam [flags] SRC DST

Copies a Zarr array or group on a Beam runner, as gozarr copy does on one machine. If the
job fails, launch it again, without --overwrite, to resume it.

  gozarr-beam --chunks time=-1,lat=16,lon=16 maps.zarr series.zarr
  gozarr-beam --chunks -1,16,16 --runner flink --endpoint localhost:8099 s3://in/maps s3://out/series

The flags of the copy are --chunks, --shards, --codec, --zarr-format, --vars, --sel,
--max-memory, --overwrite and --allow-refs. The others are Beam's. SRC may be a kerchunk
set, or an Icechunk repository, of which every worker reads one snapshot. DST may be neither.

`

// knownRunners can run splittable transforms. The default is Prism, in this process.
var knownRunners = []string{
	"prism", "dataflow", "flink", "spark", "universal", "portable",
	"PrismRunner", "DataflowRunner", "FlinkRunner", "SparkRunner", "PortableRunner",
}

// flagsForGoNames rewords the advice in a copy's errors, and drops that for which there is no flag.
var flagsForGoNames = strings.NewReplacer(
	"rechunk.WithOverwrite", "--overwrite",
	"rechunk.Spec.Compression", "--codec",
	"rechunk.Spec.MaxMemory", "--max-memory",
	"rechunk.Spec.Variables", "--vars",
	"blobstore.WithAllowedRefs and the prefix", "--allow-refs",
	" (array.WithMaxChunkBytes raises it)", "",
	"blobstore.WithSingleWriter or ", "",
	" or blobstore.WithForbiddenAsMissing", "",
	"; to read 403 as missing, use blobstore.WithForbiddenAsMissing", "",
	" or s3.WithCredentials", "",
	" or gcs.WithCredentials", "",
)

func main() {
	var spec rechunk.Spec
	specFlags(&spec)
	overwrite := flag.Bool("overwrite", false, "delete the array, group or unfinished copy at DST first")
	allowedRefs := map[string]string{}
	flag.Func("allow-refs", "`PREFIX[=URL]` lets references lead beneath PREFIX, or be read from URL instead; repeatable", func(text string) error {
		prefix, url := blobstore.SplitAllowedRefs(text)
		allowedRefs[prefix] = url
		return nil
	})
	flag.Usage = func() {
		fmt.Fprint(flag.CommandLine.Output(), usage)
		flag.PrintDefaults()
	}
	urls := parseArguments()
	// On a worker, which runs this same program, Init does not return.
	beam.Init()
	if len(urls) != 2 || urls[0] == "" || urls[1] == "" {
		fmt.Fprintln(os.Stderr, "gozarr-beam: want SRC and DST (see 'gozarr-beam --help')")
		os.Exit(2)
	}
	// Beam would find this out only after the destination has been claimed.
	if *runners.Runner != "" && !slices.Contains(knownRunners, *runners.Runner) {
		fmt.Fprintf(os.Stderr, "gozarr-beam: unknown runner %q: want one of %s\n", *runners.Runner, strings.Join(knownRunners, ", "))
		os.Exit(2)
	}
	opts := []rechunk.Option{rechunk.WithChosenCompression(func(path, compression string) { printChoice(path, compression, spec.Format) })}
	opts = append(opts, rechunk.WithWarnings(func(w gozarr.Warning) { fmt.Fprintf(os.Stderr, "warning: %q\n", w.String()) }))
	if *overwrite {
		opts = append(opts, rechunk.WithOverwrite())
	}
	if err := launch(context.Background(), zarrio.Source{URL: urls[0], AllowedRefs: allowedRefs}, urls[1], spec, opts); err != nil {
		fmt.Fprintln(os.Stderr, "gozarr-beam:", flagsForGoNames.Replace(err.Error()))
		os.Exit(1)
	}
}

// printChoice says what --codec auto came to for the array at a path. The format is 0 if it
// is the source's.
func printChoice(path, compression string, format int) {
	if format != 3 && strings.HasPrefix(compression, "blosc") {
		compression += " (no checksum in Zarr v2; zstd has one)"
	}
	if path != "" {
		fmt.Fprintf(os.Stderr, "%q: ", path)
	}
	fmt.Fprintln(os.Stderr, "chose --codec", compression)
}

// parseArguments parses the flags, wherever they stand, and returns the rest.
func parseArguments() (rest []string) {
	flag.Parse()
	for flag.NArg() > 0 {
		rest = append(rest, flag.Arg(0))
		_ = flag.CommandLine.Parse(flag.Args()[1:]) // It exits on an error.
	}
	return rest
}

func specFlags(spec *rechunk.Spec) {
	flag.Func("chunks", "chunk `shape`, as in 64,64 or time=-1,lat=16; the inner chunk under --shards", func(text string) (err error) {
		spec.Chunks, err = rechunk.ParseLengths(text)
		return err
	})
	flag.Func("shards", "shard `shape`, written like --chunks and a multiple of it, or none", func(text string) (err error) {
		if spec.Shards, spec.NoShards = (rechunk.Lengths{}), text == "none"; !spec.NoShards {
			spec.Shards, err = rechunk.ParseLengths(text)
		}
		return err
	})
	flag.StringVar(&spec.Compression, "codec", "", "auto, none, zstd[:LEVEL], gzip[:LEVEL] or blosc[:lz4,5,shuffle]")
	flag.IntVar(&spec.Format, "zarr-format", 0, "Zarr format `version`: 2 or 3")
	flag.Func("vars", "copy only these `names` of a group, as in t2m,sst, and the coordinates that they need", func(text string) error {
		spec.Variables = append(spec.Variables, strings.Split(text, ",")...)
		return nil
	})
	flag.Func("sel", "copy only what `NAME=WHERE` selects, as in lat=-35..65; repeatable", func(text string) error {
		spec.Select = append(spec.Select, text)
		_, err := cf.ParseSelector(text)
		return err
	})
	flag.Func("max-memory", "`size` of the copy's data in each worker process, as in 256MiB (default 1GiB)", func(text string) error {
		size, err := humanize.ParseBytes(text)
		if err != nil || size == 0 || size > math.MaxInt {
			return errors.New("want a size, as in 256MiB")
		}
		spec.MaxMemory = int(size)
		return nil
	})
}

func launch(ctx context.Context, src zarrio.Source, dst string, spec rechunk.Spec, opts []rechunk.Option) error {
	pipeline, root := beam.NewPipelineWithRoot()
	if _, err := zarrio.CopyFrom(ctx, root, src, dst, spec, opts...); err != nil {
		return err
	}
	return beamx.Run(ctx, pipeline)
}
