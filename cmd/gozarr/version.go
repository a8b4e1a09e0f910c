package main

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is stamped into a release with -ldflags "-X main.version=v1.2.3".
var version string

func currentVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func newVersionCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  gozarr version\n  gozarr version --json",
		Args:    exactArgs(),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if *asJSON {
			return a.printJSON(map[string]string{"version": currentVersion(), "go": runtime.Version(), "platform": platform})
		}
		a.printf("gozarr %s (%s, %s)\n", currentVersion(), runtime.Version(), platform)
		return nil
	}
	return cmd
}
