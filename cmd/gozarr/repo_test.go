package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
)

const firstSnapshot = "1CECHNKREP0F1RSTCMT0"

// initRepo returns the folder of a new repository, and the address of its main branch.
func initRepo(t *testing.T) (dir, main string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "repo")
	wantOutput(t, firstSnapshot+"\n", "repo", "init", dir)
	return dir, dir + "|icechunk://branch.main"
}

func logOf(t *testing.T, url string) []commitReport {
	t.Helper()
	return decodeJSON[[]commitReport](t, mustRun(t, "repo", "log", url, "--json"))
}

// mustCommit runs a command that adds one commit to a branch and prints its id, and returns that.
func mustCommit(t *testing.T, branch string, args ...string) commitReport {
	t.Helper()
	before := logOf(t, branch)[0]
	printed := mustRun(t, args...)
	after := logOf(t, branch)[0]
	if after.Parent != before.ID || printed != after.ID.String()+"\n" {
		t.Fatalf("gozarr %q printed %q, and the branch went from %v to %+v", args, printed, before.ID, after)
	}
	return after
}

func TestBranchesTagsAndLog(t *testing.T) {
	dir, main := initRepo(t)
	wantOutput(t, "[]\n", "repo", "tag", dir, "--json")
	one := mustCommit(t, dir, "copy", putArray(t, t.TempDir(), "", array.Spec{}, oneToN(3)...), main+"/a", "-m", "one\r\n\x1b[2Jmore\n").ID.String()
	wantOutput(t, one+"\n", "repo", "tag", dir+"/", "v1")
	wantOutput(t, one+"\n", "repo", "branch", dir+"|icechunk://tag.v1", "feature/x")
	wantOutput(t, firstSnapshot+"\n", "repo", "branch", dir+"|icechunk://"+strings.ToLower(firstSnapshot), "z\x1b")
	feature := dir + "|icechunk:@branch.feature%2Fx/"
	two := mustCommit(t, feature, "attrs", feature+"|zarr3:a", "--set", "units=K")
	if two.Message != "gozarr attrs: /a" || len(logOf(t, dir)) != 2 {
		t.Errorf("the commit is %+v, and main has %+v", two, logOf(t, dir))
	}
	wantOutput(t, fmt.Sprintf("feature/x  %s\nmain       %s\nz\\x1b      %s\n", two.ID, one, firstSnapshot), "repo", "branch", dir)
	lines := strings.Split(mustRun(t, "repo", "log", feature, "--limit", "2"), "\n")
	if len(lines) != 4 || !strings.HasPrefix(lines[1], one) || !strings.HasSuffix(lines[1], "Z  one") || lines[2] != strings.Repeat(" ", 44)+`\x1b[2Jmore` {
		t.Errorf("the log is %q", lines)
	}

	if r := run(t, "repo", "branch", feature, "main", "--reset"); r.stdout != two.ID.String()+"\n" || !strings.Contains(r.stderr, one) {
		t.Errorf("reset: %+v", r)
	}
	wantOutput(t, "K\n", "attrs", dir+"/a", "--get", "units")
	for url, want := range map[string]string{
		dir + "/a":                 `branch "main" at snapshot ` + two.ID.String(),
		dir + "|icechunk://tag.v1": `tag "v1" at snapshot ` + one,
		dir + "|icechunk://" + one: " snapshot " + one,
	} {
		for _, command := range []string{"info", "tree"} {
			if got := mustRun(t, command, url); strings.Count(got, want) != 1 {
				t.Errorf("%s %s does not say %q:\n%s", command, url, want, got)
			}
		}
	}
	mustRun(t, "repo", "branch", dir, "feature/x", "--delete")
	if got := decodeJSON[refReport](t, mustRun(t, "repo", "tag", dir, "v1", "--delete", "--json")); got.Snapshot.String() != one {
		t.Errorf("deleted %+v", got)
	}
	if got := decodeJSON[[]refReport](t, mustRun(t, "repo", "branch", dir, "--json")); len(got) != 2 || got[0] != (refReport{"main", two.ID}) {
		t.Errorf("the branches are %+v", got)
	}
	wantOutput(t, "", "repo", "tag", dir)

	before := filesIn(t, dir)
	mustFail(t, exitFailure, "cannot be used again", "repo", "tag", dir, "v1")
	mustFail(t, exitFailure, "already exists", "repo", "branch", dir, "main")
	mustFail(t, exitFailure, "cannot be deleted", "repo", "branch", dir, "main", "--delete")
	mustFail(t, exitFailure, `no branch "dev"; it has "main"`, "repo", "branch", dir, "dev", "--reset")
	mustFail(t, exitFailure, `no tag "v2"`, "repo", "log", dir+"|icechunk://tag.v2")
	mustFail(t, exitFailure, "no Icechunk repository", "repo", "log", t.TempDir())
	mustFail(t, exitFailure, "there is an Icechunk repository", "repo", "init", dir)
	mustFail(t, exitFailure, "there is an Icechunk repository", "repo", "init", dir+"/inner")
	mustFail(t, exitFailure, "needs an empty place", "repo", "init", putArray(t, t.TempDir(), "", array.Spec{}, 1.0))
	mustFail(t, exitFailure, "inside the array", "repo", "init", putArray(t, t.TempDir(), "", array.Spec{}, 1.0)+"/inner")
	mustFail(t, exitUsage, "only the branch", "repo", "init", t.TempDir()+"|icechunk://branch.dev")
	mustFail(t, exitUsage, "missing NAME", "repo", "tag", dir, "--delete")
	mustFail(t, exitUsage, "NAME is empty", "repo", "tag", dir, "")
	mustFail(t, exitUsage, "not both", "repo", "branch", dir, "x", "--delete", "--reset")
	mustFail(t, exitUsage, "whole repository", "repo", "log", main+"/a")
	if !maps.Equal(filesIn(t, dir), before) {
		t.Error("a refusal changed the repository")
	}
}
