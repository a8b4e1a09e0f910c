package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "add new commands and flags to "+listingPath)

const listingPath = "../../api/cli.txt"

func allCommands() []*cobra.Command {
	root := newRootCommand(newApp(nil, io.Discard, io.Discard))
	root.InitDefaultHelpCmd()
	root.InitDefaultVersionFlag()
	commands := []*cobra.Command{root}
	for i := 0; i < len(commands); i++ {
		commands = append(commands, commands[i].Commands()...)
	}
	return commands
}

// commandListing has a line for everything that a script can rely on.
func commandListing() (lines []string) {
	for _, cmd := range allCommands() {
		path := cmd.CommandPath()
		lines = append(lines, path+strings.TrimPrefix(cmd.Use, cmd.Name()))
		for _, alias := range cmd.Aliases {
			lines = append(lines, path+" alias "+alias)
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s, default %q", path, f.Name, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s --%s is also -%s", path, f.Name, f.Shorthand))
			}
			if c, ok := f.Value.(*choice); ok {
				for _, word := range c.among {
					lines = append(lines, fmt.Sprintf("%s --%s takes %s", path, f.Name, word))
				}
			}
		})
	}
	return lines
}

func TestCommandListing(t *testing.T) {
	file, err := os.ReadFile(listingPath)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.FieldsFunc(string(file), func(r rune) bool { return r == '\n' || r == '\r' })
	current := commandListing()
	for _, line := range listed {
		if !slices.Contains(current, line) {
			t.Errorf("removed or changed, which breaks scripts: %s", line)
		}
	}
	for _, line := range current {
		if !slices.Contains(listed, line) {
			listed = append(listed, line)
			if !*update {
				t.Errorf("not listed (run this test with -update): %s", line)
			}
		}
	}
	if *update {
		slices.Sort(listed)
		if err := os.WriteFile(listingPath, []byte(strings.Join(listed, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEveryCommandHasExamples(t *testing.T) {
	for _, cmd := range allCommands() {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}
