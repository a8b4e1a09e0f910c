package kerchunk

import (
	"fmt"
	"sync"

	"github.com/gozarr/gozarr"
)

func (p *parquetSet) warn(once *sync.Once, kind gozarr.WarningKind, g *grid, format string, args ...any) {
	once.Do(func() { p.base.Warn(gozarr.Warning{Kind: kind, Path: g.path, Message: fmt.Sprintf(format, args...)}) })
}

// reportAbsent tells of a file that is not there. fsspec writes no file for a run of chunks that are all
// unwritten, and nothing lists the files that it did write, so a lost file looks just the same.
func (p *parquetSet) reportAbsent(g *grid, key string, rows int64) {
	p.warn(&g.absent, gozarr.WarnAbsent, g, "there is no %q, so %s as the fill value; kerchunk leaves out the files of unwritten chunks, "+
		"but if the array should have values there, the set is incomplete", key, chunksRead(rows))
}

// reportOddRows tells of rows that fsspec reads past, but never writes.
func (p *parquetSet) reportOddRows(g *grid, key string, r *record) {
	var pathless, surplus int64
	for row := range r.rows + r.padding {
		_, hasPath := r.paths.At(row)
		_, hasRaw := r.raws.At(row)
		length, _ := r.lengths.At(row)
		switch refers := hasPath || hasRaw; {
		case row >= r.rows && refers:
			surplus++
		case row < r.rows && !refers && length != 0:
			pathless++
		}
	}
	if pathless > 0 {
		p.warn(&g.pathless, gozarr.WarnAbsent, g, "%q has rows with a size but no path, so %s as the fill value; the file was edited or is damaged",
			key, chunksRead(pathless))
	}
	if surplus > 0 {
		p.warn(&g.surplus, gozarr.WarnLeftOut, g, "%q has references beyond the array's last chunk, so it was written for another shape or place; "+
			"unless only the first axis was shortened since, chunks read in the wrong places", key)
	}
}

func chunksRead(n int64) string {
	if n == 1 {
		return "1 chunk reads"
	}
	return fmt.Sprintf("%d chunks read", n)
}
