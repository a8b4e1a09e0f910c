package main

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// The array has a million virtual chunks. Each of its rows is a file, and the chunks are not compressed.
const (
	files, chunksPerFile = 1000, 1000
	chunkBytes           = 1024
	archive              = "s3://archive/forecasts/" // what the references name, which is mapped to the server

	mostRequests = 6
	mostMiB      = 256
)

//go:embed million.js
var millionScript string

// oneChunk has the command print one chunk, and counts all that the process asks for.
func oneChunk(ctx context.Context, b *bench) error {
	program := b.path("gozarr")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/gozarr/gozarr/cmd/gozarr").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	layout := []string{archive, strconv.Itoa(files), strconv.Itoa(chunksPerFile), strconv.Itoa(chunkBytes)}
	for name, split := range map[string]string{"whole": "0", "split": "100"} {
		node := exec.CommandContext(ctx, os.Getenv("GOZARR_ICECHUNK_NODE"), append([]string{"-e", millionScript, b.path(name), split}, layout...)...)
		if out, err := node.CombinedOutput(); err != nil {
			return fmt.Errorf("the binding: %w\n%s", err, out)
		}
	}
	if _, err := askPython[bool](ctx, append([]string{"parquet", b.path("refs.parq")}, layout...)...); err != nil {
		return err
	}
	// Only the file that is read exists.
	row, column := rand.IntN(files), rand.IntN(chunksPerFile)
	file := make([]byte, chunksPerFile*chunkBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(file)
	if err := os.WriteFile(b.path(fmt.Sprintf("day-%04d.bin", row)), file, 0o600); err != nil {
		return err
	}
	from, to := column*chunkBytes, (column+1)*chunkBytes

	fmt.Println("| One chunk of a million, from | Address | Requests | Peak MiB | s |\n|---|---|--:|--:|--:|")
	for _, c := range []struct {
		name, address string
		searched      bool // the address does not say what it holds, so the requests have no target
	}{
		{"A repository with one manifest", "whole|icechunk:/v", false},
		{"A repository with 100 manifests", "split|icechunk:/v", false},
		{"The same, found by a search", "split/v", true},
		{"A Parquet set", "refs.parq/v", false},
	} {
		cmd := exec.CommandContext(ctx, program, "cat", b.server.url(c.address), "--select", fmt.Sprintf("%d,%d:%d", row, from, to),
			"--format", "raw", "--allow-refs", archive+"="+b.server.url(""))
		var got bytes.Buffer
		cmd.Stdout, cmd.Stderr = &got, os.Stderr
		b.server.requests.Store(0)
		seconds, err := timed(cmd.Run)
		if err != nil {
			return err
		}
		if !bytes.Equal(got.Bytes(), file[from:to]) {
			return fmt.Errorf("%s: chunk %d,%d differs from its file", c.name, row, column)
		}
		peak, err := peakMiB(cmd.ProcessState)
		if err != nil {
			return err
		}
		requests := b.server.requests.Load()
		fmt.Printf("| %s | `%s` | %d | %d | %.2f |\n", c.name, escapePipes.Replace(c.address), requests, peak, seconds)
		b.expect((c.searched || requests <= mostRequests) && peak <= mostMiB, "%s: over %d requests or %d MiB", c.address, mostRequests, mostMiB)
	}
	return nil
}

var escapePipes = strings.NewReplacer("|", `\|`)
