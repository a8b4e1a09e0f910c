package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/peertest"
	"github.com/gozarr/gozarr/npy"
)

// An xarrayCase is what xarray reads for a command line.
type xarrayCase struct {
	URL, Name, Type string
	Args            []string
	Shape           []int
	Columns         map[string][]string
	Stats           map[string]string
}

func (c xarrayCase) run(t *testing.T, command string, more ...string) string {
	t.Helper()
	r := run(t, slices.Concat([]string{command, c.URL, "--decode"}, c.Args, more)...)
	if r.code != 0 || strings.Contains(r.stderr, "warning") {
		t.Fatalf("%s %q: exit %d with %s", command, more, r.code, r.stderr)
	}
	return r.stdout
}

// pythonSpelling respells the few values that Go and Python write differently.
func pythonSpelling(text string) string {
	if d, err := time.ParseDuration(text); err == nil && text != "0" {
		return fmt.Sprint(d.Nanoseconds(), "ns")
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil && math.IsNaN(x) {
		return "nan"
	}
	return strings.NewReplacer(".000000000", "", " nanoseconds", "ns", "True", "true", "False", "false").Replace(text)
}

func (c xarrayCase) check(t *testing.T, what, column string, got []string) {
	t.Helper()
	for i := range got {
		got[i] = pythonSpelling(got[i])
	}
	if !slices.Equal(got, c.Columns[column]) {
		t.Errorf("%s: %s is\n%.300s\nand xarray has\n%.300s", what, column, fmt.Sprint(got), fmt.Sprint(c.Columns[column]))
	}
}

// leaves flattens nested JSON lists.
func leaves(t *testing.T, value json.RawMessage) (texts []string) {
	switch value[0] {
	case '"':
		return []string{decodeJSON[string](t, string(value))}
	case '[':
		for _, item := range decodeJSON[[]json.RawMessage](t, string(value)) {
			texts = append(texts, leaves(t, item)...)
		}
		return texts
	}
	return []string{strings.TrimSpace(string(value))}
}

func TestDecodedValuesAgreeWithXarray(t *testing.T) {
	cases := decodeJSON[[]xarrayCase](t, string(peertest.Zarr(t, "testdata/labels.py", t.TempDir())))
	if len(cases) < 60 {
		t.Fatalf("only %d cases", len(cases))
	}
	for _, c := range cases {
		t.Run(c.Name+strings.Join(c.Args, " "), func(t *testing.T) {
			c.check(t, "json", c.Name, leaves(t, json.RawMessage(c.run(t, "cat", "--format", "json"))))
			texts := strings.Fields(c.run(t, "cat"))
			for i := range texts {
				texts[i] = strings.Trim(texts[i], `"`)
			}
			c.check(t, "text", c.Name, texts)
			c.checkRecords(t)
			c.checkFiles(t)
			c.checkStats(t)
		})
	}
}

func (c xarrayCase) checkRecords(t *testing.T) {
	// Little memory makes pieces that end inside rows and inside strings.
	memory := "200B"
	if strings.HasPrefix(c.Type, "|S") {
		memory = "6B"
	}
	records, err := csv.NewReader(strings.NewReader(c.run(t, "cat", "--format", "csv", "--coords", "--max-memory", memory))).ReadAll()
	noError(t, err)
	if header := records[0]; len(header) != len(c.Columns) || header[len(header)-1] != c.Name {
		t.Errorf("the header is %q", header)
	}
	for i, name := range records[0] {
		var column []string
		for _, record := range records[1:] {
			column = append(column, record[i])
		}
		c.check(t, "csv", name, column)
	}
}

func (c xarrayCase) checkFiles(t *testing.T) {
	content := c.run(t, "cat", "--format", "npy")
	file, err := npy.NewFile(strings.NewReader(content), int64(len(content)))
	noError(t, err)
	values, err := file.ReadRegion(t.Context(), array.Region{Start: make([]int, len(c.Shape)), Shape: c.Shape})
	noError(t, err)
	var texts []string
	for i := range values.Len() {
		texts = append(texts, values.At(i).String())
	}
	c.check(t, "npy", c.Name, texts)
	if !slices.Equal(file.Shape(), c.Shape) {
		t.Errorf("the shape is %v, and xarray has %v", file.Shape(), c.Shape)
	}
	if file.Type().Kind() == dtype.KindFixedString && (c.Type == "object" || strings.HasPrefix(c.Type, "|S")) {
		return
	}
	if file.Type().String() != c.Type {
		t.Errorf("the type is %s, and xarray has %s", file.Type(), c.Type)
	}
	if c.run(t, "cat", "--format", "raw") != string(values.Bytes) {
		t.Error("raw differs from npy")
	}
}

func (c xarrayCase) checkStats(t *testing.T) {
	if len(c.Stats) == 0 {
		return
	}
	stats := decodeJSON[map[string]json.RawMessage](t, c.run(t, "stats", "--json"))
	for name, want := range c.Stats {
		got := pythonSpelling(leaves(t, stats[name])[0])
		x, _ := strconv.ParseFloat(got, 64)
		y, _ := strconv.ParseFloat(want, 64)
		if summed := name == "mean" || name == "std"; got != want && (!summed || !(math.Abs(x-y) <= 1e-12*math.Abs(y))) {
			t.Errorf("%s is %s, and xarray has %s", name, got, want)
		}
	}
}
