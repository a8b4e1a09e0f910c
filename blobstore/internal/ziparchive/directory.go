// Package ziparchive reads the members of a zip archive by range, and has the layout of an .ozx.
package ziparchive

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/lru"
)

// ReadAt fills p from the archive's file.
type ReadAt func(ctx context.Context, p []byte, off int64) error

// An Archive is the directory of a zip file. It is safe for concurrent use.
type Archive struct {
	readAt   ReadAt
	size     int64
	members  map[string]*Member
	names    []string // sorted
	inflated *lru.Cache[struct{}, *Member, []byte]

	streamedNames []string // of the members that are read through streams, sorted
	streams       streamPool
}

// A Member is one file in an archive.
type Member struct {
	Size int64
	// Header is where its local header starts.
	Header int64

	archive    *Archive
	packedSize int64
	headerSize int          // a guess: the local header may differ from the directory's
	dataStart  atomic.Int64 // zero until the local header has been read
	crc        uint32
	method     uint16
	unreadable error
}

// Open reads an archive's directory.
func Open(ctx context.Context, readAt ReadAt, size int64) (*Archive, error) {
	source := &directorySource{ctx: ctx, readAt: readAt, size: size}
	reader, err := zip.NewReader(source, size)
	if source.err != nil {
		return nil, source.err
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, fmt.Errorf("%w: not a zip archive, or one cut short (%v)", gozarr.ErrCorrupt, err)
	}
	source.locating = true
	a := &Archive{readAt: readAt, size: size, members: make(map[string]*Member, len(reader.File))}
	a.inflated = lru.New[struct{}, *Member, []byte](inflatedBudget, nil)
	for _, f := range reader.File {
		// Of members with one name the last wins: that is how zarr-python replaces a key.
		if name, ok := cleanName(f.Name); ok && (f.UncompressedSize64 > 0 || !f.Mode().IsDir()) {
			_, _ = f.DataOffset()
			a.members[name] = a.newMember(f, source.located)
		}
	}
	a.names = slices.Sorted(maps.Keys(a.members))
	for _, name := range a.names {
		if a.members[name].streamed() {
			a.streamedNames = append(a.streamedNames, name)
		}
	}
	return a, nil
}

// Close frees the decompressors that earlier reads have left. It does not close the file.
func (a *Archive) Close() { a.streams.close() }

// cleanName reports false for folders, names that climb out, and macOS's resource forks.
func cleanName(name string) (string, bool) {
	if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // It maps every byte.
	}
	name = strings.ReplaceAll(name, `\`, "/")
	if strings.HasSuffix(name, "/") {
		return "", false
	}
	name = path.Clean(strings.TrimLeft(name, "/"))
	return name, name != "." && fs.ValidPath(name) && !strings.HasPrefix(name, "__MACOSX/") && !strings.Contains(name, "\x00")
}

func (a *Archive) newMember(f *zip.File, header int64) *Member {
	// Writers add a few extra fields, such as more times, to the local header only.
	const extraSlack = 64
	// A deflate stream spends at least two bits on each 258 bytes.
	const maxDeflateRatio = 1032
	const encryptedFlag = 1
	m := &Member{
		Size: int64(f.UncompressedSize64), Header: header, archive: a, packedSize: int64(f.CompressedSize64),
		headerSize: localHeaderSize + len(f.Name) + len(f.Extra) + extraSlack, crc: f.CRC32, method: f.Method,
	}
	switch {
	case f.Flags&encryptedFlag != 0:
		m.unreadable = fmt.Errorf("%w: the zip member is encrypted", gozarr.ErrUnsupported)
	case f.Mode()&fs.ModeSymlink != 0:
		m.unreadable = fmt.Errorf("%w: the zip member is a symbolic link", gozarr.ErrUnsupported)
	case !slices.Contains([]uint16{zip.Store, zip.Deflate, methodBzip2, methodZstd}, f.Method):
		m.unreadable = unsupportedMethod(f.Method)
	case m.Size < 0, m.packedSize < 0, header < 0, header > a.size, m.packedSize > a.size-header-localHeaderSize,
		f.Method == zip.Store && m.Size != m.packedSize, f.Method == zip.Deflate && m.Size/maxDeflateRatio > m.packedSize:
		m.Size, m.unreadable = 0, fmt.Errorf("%w: the zip member's sizes or offset are impossible", gozarr.ErrCorrupt)
	}
	return m
}

// Find returns a member that can be read.
func (a *Archive) Find(name string) (*Member, error) {
	m := a.members[name]
	if m == nil {
		return nil, gozarr.ErrNotFound
	}
	return m, m.unreadable
}

// Names returns the sorted names that start with prefix. The caller must not change them.
func (a *Archive) Names(prefix string) []string { return withPrefix(a.names, prefix) }

// withPrefix returns the part of a sorted list whose names start with prefix.
func withPrefix(names []string, prefix string) []string {
	first, _ := slices.BinarySearch(names, prefix)
	n, _ := slices.BinarySearchFunc(names[first:], prefix, func(name, prefix string) int {
		if strings.HasPrefix(name, prefix) {
			return -1
		}
		return 1
	})
	return names[first : first+n]
}

// Size returns the length of the member with one of the archive's names.
func (a *Archive) Size(name string) int64 { return a.members[name].Size }

// StreamedSize returns the size of a member that is compressed and too large to be kept
// decompressed, so that a read may have to decompress it from its start. For any other
// name it returns zero.
func (a *Archive) StreamedSize(name string) int64 {
	if m := a.members[name]; m != nil && m.streamed() {
		return m.Size
	}
	return 0
}

// LargestStreamed returns the highest [Archive.StreamedSize] of the names that start with prefix.
func (a *Archive) LargestStreamed(prefix string) int64 {
	var largest int64
	for _, name := range withPrefix(a.streamedNames, prefix) {
		largest = max(largest, a.Size(name))
	}
	return largest
}

// directorySource serves archive/zip, which reads the directory 4 KiB at a time, from a
// few large reads. Afterwards it only notes where a member's header is looked for, since
// archive/zip tells that in no other way.
type directorySource struct {
	ctx    context.Context
	readAt ReadAt
	size   int64
	err    error

	window []byte
	start  int64

	locating bool
	located  int64
}

const (
	// tailWindow holds the end record with the longest comment, and a small directory.
	tailWindow      = 128 << 10
	directoryWindow = 8 << 20
)

func (s *directorySource) ReadAt(p []byte, off int64) (int, error) {
	if s.locating {
		s.located = off
		return 0, io.EOF
	}
	if off < 0 || off >= s.size {
		return 0, io.EOF
	}
	end := min(off+int64(len(p)), s.size)
	if off < s.start || end > s.start+int64(len(s.window)) {
		from, to := off, min(max(off+directoryWindow, end), s.size)
		if s.window == nil {
			from = min(off, max(s.size-tailWindow, 0))
		}
		s.start, s.window = from, make([]byte, to-from)
		if err := s.readAt(s.ctx, s.window, from); err != nil {
			s.window, s.err = nil, err
			return 0, err
		}
	}
	n := copy(p, s.window[off-s.start:])
	if n < len(p) {
		return n, io.EOF
	}
	if err := checkMemberCount(p); err != nil {
		s.err = err
		return 0, err
	}
	return n, nil
}

// checkMemberCount looks at a Zip64 end record before archive/zip does, which would make
// room for as many members as it claims.
func checkMemberCount(record []byte) error {
	const recordSize, signature, maxMembers = 56, "PK\x06\x06", 1 << 26
	if len(record) != recordSize || !bytes.HasPrefix(record, []byte(signature)) {
		return nil
	}
	if members := binary.LittleEndian.Uint64(record[32:]); members > maxMembers {
		return fmt.Errorf("%w: the archive claims %d members, and the limit is %d", gozarr.ErrTooLarge, members, maxMembers)
	}
	return nil
}
