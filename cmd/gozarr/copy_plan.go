package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

type planReport struct {
	MaxMemory int           `json:"max_memory"`
	Stages    []stageReport `json:"stages"`
	// Files are copied as they are, in the first stage.
	Files []fileReport `json:"files,omitempty"`
	// Codecs has what --codec auto came to, by the path of the array.
	Codecs map[string]string `json:"codecs,omitempty"`
	// NoChecksum has the paths, in order, for which that choice has no checksum.
	NoChecksum []string         `json:"no_checksum,omitempty"`
	Warnings   []gozarr.Warning `json:"warnings"`
	committed
}

func (r planReport) describeChoice(path string) string {
	_, noChecksum := slices.BinarySearch(r.NoChecksum, path)
	return describeChoice(path, r.Codecs[path], noChecksum)
}

type fileReport struct {
	Key  string `json:"key"`
	Size int64  `json:"size"`
}

type stageReport struct {
	Tasks  int          `json:"tasks"`
	Arrays []passReport `json:"arrays"`
}

type passReport struct {
	Path         string `json:"path"`
	Shape        []int  `json:"shape"`
	SelectedFrom []int  `json:"selected_from,omitempty"` // the shape of the source, if --sel leaves another
	From         string `json:"from"`
	To           string `json:"to"`
	Intermediate bool   `json:"intermediate"`
	Undecoded    bool   `json:"undecoded"`
	Block        []int  `json:"block"`
	Tasks        int    `json:"tasks"`
	Bytes        int    `json:"bytes"`
	BytesRead    int    `json:"bytes_read"`
}

func describePlan(plan *rechunk.Plan) planReport {
	report := planReport{MaxMemory: plan.MaxMemory(), Codecs: plan.ChosenCompression(), Warnings: []gozarr.Warning{}}
	for _, stage := range plan.Stages() {
		passes := []passReport{}
		for _, p := range stage.Passes {
			if !p.Intermediate && lacksChecksum(report.Codecs[p.Path], p.To.Format()) {
				report.NoChecksum = append(report.NoChecksum, p.Path)
			}
			var whole []int
			if !slices.Equal(p.From.Shape(), p.To.Shape()) {
				whole = p.From.Shape()
			}
			passes = append(passes, passReport{
				Path: p.Path, Shape: p.To.Shape(), SelectedFrom: whole, From: summarizeLayout(p.From), To: summarizeLayout(p.To),
				Intermediate: p.Intermediate, Undecoded: p.Undecoded,
				Block: p.Block, Tasks: p.Tasks, Bytes: p.Bytes, BytesRead: p.BytesRead,
			})
		}
		report.Stages = append(report.Stages, stageReport{stage.Tasks, passes})
	}
	for _, f := range plan.Files() {
		report.Files = append(report.Files, fileReport(f))
	}
	slices.Sort(report.NoChecksum)
	return report
}

func (a *app) printPlan(report planReport) {
	a.printf("%s within %s of memory\n", wording.Count(len(report.Stages), "stage"), wording.Size(int64(report.MaxMemory)))
	for _, path := range slices.Sorted(maps.Keys(report.Codecs)) {
		a.printf("%s\n", render.Escape(report.describeChoice(path)))
	}
	for _, w := range report.Warnings {
		a.printf("warning: %s\n", render.Escape(w.String()))
	}
	for i, stage := range report.Stages {
		a.printf("\nstage %d: %s\n", i, wording.Count(stage.Tasks, "task"))
		for _, p := range stage.Arrays {
			shape := wording.Shape(p.Shape)
			if p.SelectedFrom != nil {
				shape += " of " + wording.Shape(p.SelectedFrom)
			}
			a.printf("  %s  %s, %s\n", render.Escape(cmp.Or(p.Path, "/")), shape, wording.Size(int64(p.Bytes)))
			how := fmt.Sprintf("in blocks of %s, reading %s", wording.Shape(p.Block), wording.Size(int64(p.BytesRead)))
			if p.Undecoded {
				how = "as stored, without decoding"
			}
			if p.Intermediate {
				p.To += "; temporary"
			}
			a.printf("    from  %s\n    to    %s\n    how   %s\n", render.Escape(p.From), render.Escape(p.To), how)
		}
		if i == 0 && len(report.Files) > 0 {
			a.printFiles(report.Files)
		}
	}
}

func (a *app) printFiles(files []fileReport) {
	const named = 5
	var total int64
	for _, f := range files {
		total += f.Size
	}
	a.printf("  %s, %s, as stored\n", wording.Count(len(files), "file"), wording.Size(total))
	for _, f := range files[:min(len(files), named)] {
		a.printf("    %s\n", render.Escape(f.Key))
	}
	if len(files) > named {
		a.printf("    ...\n")
	}
}

// summarizeLayout describes how an array is stored, in one line.
func summarizeLayout(m *metadata.Array) string {
	cells := "a rectilinear grid"
	if m.Grid().Edges == nil {
		cells = wording.Shape(m.Grid().Chunks)
	}
	var names []string
	for chain := m.Codecs(); len(chain) > 0; {
		first := chain[0]
		chain = chain[1:]
		if first.Name == metadata.ShardingName {
			if shard, err := metadata.ParseSharding(first.Config); err == nil {
				cells = wording.Shape(shard.ChunkShape) + " in shards " + cells
				chain = append(shard.Codecs, chain...)
				continue
			}
		}
		names = append(names, strings.TrimPrefix(first.Name, "numcodecs."))
	}
	return fmt.Sprintf("v%d, chunks %s, %s", m.Format(), cells, strings.Join(names, " + "))
}
