package blobstore

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"hash/crc32"
	"io"
	"math"

	"github.com/gozarr/gozarr/blobstore/internal/ziparchive"
	"github.com/gozarr/gozarr/internal/pool"
)

// A redirectable passes writes on to a writer that can be replaced.
type redirectable struct{ io.Writer }

// writeZip stores members as they are, so that they can be read by range. Their date is
// fixed, so that the same objects give the same archive.
func writeZip(ctx context.Context, w io.Writer, from *Store, keys []string, ozx bool) error {
	const utf8Flag, firstDayOf1980, version20 = 1 << 11, 1<<5 | 1, 20
	if ozx {
		ziparchive.SortForOZX(keys)
	}
	buffered := bufio.NewWriterSize(w, 256<<10)
	out := &redirectable{buffered}
	archive := zip.NewWriter(out)
	comment := ""
	for _, key := range keys {
		data, err := from.GetInto(ctx, key, math.MaxInt64, pool.Get)
		if err != nil {
			return err
		}
		if ozx && key == "zarr.json" {
			comment = ziparchive.OZXComment(data)
		}
		header := &zip.FileHeader{
			Name: key, Flags: utf8Flag, CreatorVersion: version20, ReaderVersion: version20,
			ModifiedDate: firstDayOf1980, //nolint:staticcheck // CreateRaw ignores Modified.
			CRC32:        crc32.ChecksumIEEE(data), CompressedSize64: uint64(len(data)), UncompressedSize64: uint64(len(data)),
		}
		header.SetMode(0o644)
		member, err := archive.CreateRaw(header)
		if err == nil {
			_, err = member.Write(data)
		}
		pool.Put(data)
		if err != nil {
			return err
		}
	}
	if err := archive.Flush(); err != nil {
		return err
	}
	// The directory of an .ozx is held back, so that its end can be rewritten.
	var directory bytes.Buffer
	if ozx {
		out.Writer = &directory
	}
	if err := archive.Close(); err != nil {
		return err
	}
	if ozx {
		if _, err := buffered.Write(ziparchive.EndAsZip64(directory.Bytes(), comment)); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
