package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/rechunk"
)

type copyFlags struct {
	layout            layoutFlags
	variables         []string
	selectors         labelSelectors
	maxMemory         byteSize
	overwrite, dryRun bool
	json              *bool
	stage             stageChoice
	share             shareChoice
}

func (f *copyFlags) register(cmd *cobra.Command) {
	f.layout.register(cmd, "64,64 or time=-1,lat=16")
	flags := cmd.Flags()
	flags.StringSliceVar(&f.variables, "vars", nil, "copy only these `names` of a group, as in t2m,sst, and the coordinates that they need")
	f.selectors.register(cmd)
	flags.Var(&f.maxMemory, "max-memory", "memory for the copy's data, as in 256MiB (default 1GiB)")
	flags.BoolVar(&f.overwrite, "overwrite", false, "delete the array, group or unfinished copy at DST first")
	flags.BoolVar(&f.dryRun, "dry-run", false, "check everything and print the plan, but write nothing")
	flags.Var(&f.stage, "stage", "do one step only: start, a stage's number from 0, or finish")
	flags.Var(&f.share, "share", "do only share I of N of the stage, as in 0/4; I counts from 0")
	f.json = jsonFlag(cmd)
	completeWith(cmd, "vars")
	completeWith(cmd, "max-memory")
	completeWith(cmd, "stage", stageStart, "0", "1", stageFinish)
	completeWith(cmd, "share")
}

func (f *copyFlags) check(to destination) error {
	switch stepping := f.stage.name != ""; {
	case f.variables != nil && (len(f.variables) == 0 || slices.Contains(f.variables, "")):
		return usagef("--vars needs names, as in t2m,sst")
	case f.share.count > 0 && (!stepping || f.stage.name == stageStart || f.stage.name == stageFinish):
		return usagef("--share needs --stage with a number")
	case stepping && f.overwrite && f.stage.name != stageStart:
		return usagef("--overwrite would delete the other shares' work; give it to --stage start only")
	case stepping && to.archive:
		return usagef("a zip archive is written in one run, without --stage")
	}
	return nil
}

func (f *copyFlags) spec() rechunk.Spec {
	spec := rechunk.Spec{
		Chunks: f.layout.chunks.Lengths, Shards: f.layout.shards.Lengths, NoShards: f.layout.shards.none(),
		Compression: f.layout.codec, Format: f.layout.format, MaxMemory: int(f.maxMemory), Variables: f.variables,
	}
	for _, s := range f.selectors {
		spec.Select = append(spec.Select, s.String())
	}
	return spec
}

const (
	stageStart  = "start"
	stageFinish = "finish"
)

// stageChoice is the value of --stage. An empty name means the whole copy.
type stageChoice struct {
	name   string
	number int
}

func (s *stageChoice) Type() string   { return "step" }
func (s *stageChoice) String() string { return s.name }

func (s *stageChoice) Set(text string) error {
	number, err := strconv.Atoi(text)
	if text != stageStart && text != stageFinish && (err != nil || number < 0) {
		return errors.New("want start, finish or a number from 0")
	}
	*s = stageChoice{text, number}
	return nil
}

// shareChoice is the value of --share. A count of 0 means that it was not given.
type shareChoice struct{ index, count int }

func (s *shareChoice) Type() string { return "I/N" }

func (s *shareChoice) String() string {
	if s.count == 0 {
		return ""
	}
	return strconv.Itoa(s.index) + "/" + strconv.Itoa(s.count)
}

func (s *shareChoice) Set(text string) error {
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(before)
	count, countErr := strconv.Atoi(after)
	if indexErr != nil || countErr != nil || index < 0 || index >= count {
		return errors.New("want I/N with I from 0 to N-1, as in 0/4")
	}
	*s = shareChoice{index, count}
	return nil
}
