package blobstore

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/ziparchive"
	"github.com/gozarr/gozarr/internal/pool"
)

// A redirectable passes writes on to a writer that can be replaced.
type redirectable struct{ io.Writer }

// writeZip stores members as they are, so that they can be read by range. Their date is
// fixed, so that the same objects give the same archive.
func writeZip(ctx context.Context, w io.Writer, from *Store, keys []string, ozx bool) error {
	if ozx {
		ziparchive.SortForOZX(keys)
	}
	buffered := bufio.NewWriterSize(w, 256<<10)
	out := &redirectable{buffered}
	archive := zip.NewWriter(out)
	comment := ""
	for _, key := range keys {
		limit := int64(maxHeldMember)
		if key == "zarr.json" {
			limit = math.MaxInt64
		}
		data, err := from.GetInto(ctx, key, limit, pool.Get)
		if errors.Is(err, gozarr.ErrTooLarge) {
			err = addLargeMember(ctx, archive, from, key)
		} else if err == nil {
			if ozx && key == "zarr.json" {
				comment = ziparchive.OZXComment(data)
			}
			err = addMember(archive, key, int64(len(data)), func(w io.Writer) error {
				_, err := w.Write(data)
				return err
			})
			pool.Put(data)
		}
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

// maxHeldMember is the longest member that is read whole.
const maxHeldMember = 16 << 20

// addMember calls write twice, since the checksum comes ahead of the content.
func addMember(archive *zip.Writer, key string, size int64, write func(io.Writer) error) error {
	const utf8Flag, firstDayOf1980, version20 = 1 << 11, 1<<5 | 1, 20
	sum := crc32.NewIEEE()
	if err := write(sum); err != nil {
		return err
	}
	header := &zip.FileHeader{
		Name: key, Flags: utf8Flag, CreatorVersion: version20, ReaderVersion: version20,
		ModifiedDate: firstDayOf1980, //nolint:staticcheck // CreateRaw ignores Modified.
		CRC32:        sum.Sum32(), CompressedSize64: uint64(size), UncompressedSize64: uint64(size),
	}
	header.SetMode(0o644)
	member, err := archive.CreateRaw(header)
	if err != nil {
		return err
	}
	return write(member)
}

// addLargeMember adds an object piece by piece.
func addLargeMember(ctx context.Context, archive *zip.Writer, from *Store, key string) error {
	object, err := from.Snapshot(ctx, key, Info{})
	if err != nil {
		return err
	}
	defer object.Close()
	info, err := object.Info(ctx)
	if err != nil {
		return err
	}
	buffer := pool.Get(1 << 20)
	defer pool.Put(buffer)
	return addMember(archive, key, info.Size, func(w io.Writer) error {
		for offset := int64(0); offset < info.Size; offset += int64(len(buffer)) {
			piece := buffer[:min(int64(len(buffer)), info.Size-offset)]
			if err := object.ReadAt(ctx, piece, offset); err != nil {
				return err
			}
			if _, err := w.Write(piece); err != nil {
				return err
			}
		}
		return nil
	})
}
