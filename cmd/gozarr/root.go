package main

import (
	"github.com/spf13/cobra"
)

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "gozarr",
		Short: "Read, write, convert and check Zarr arrays",
		Long: `Read, write, convert and check Zarr v2 and v3 arrays.

A URL is a path, or file://, s3://, gs://, azblob://, http:// or https://. It may
point straight at an array or a group, also inside a .zip or an .ozx:
data.zip/group/array. It may be a pipeline, in quotes: 'https://host/123|zip:t2m'
reads a zip of any name, and 'data.zarr|zarr3:t2m' names the Zarr format.

A kerchunk set opens as refs.json/t2m or refs.parq/t2m. An Icechunk repository
opens as repo/t2m, its main branch, or as 'repo|icechunk://tag.v1/t2m'. Their
references are followed outside their own folder only with --allow-refs.

Data goes to stdout; messages and progress go to stderr. The exit code is 0 on
success, 1 on failure and 2 on wrong usage.`,
		Example: `  gozarr tree era5.zarr
  gozarr info era5.zarr/t2m
  gozarr cat era5.zarr/t2m --select '0, :5, :5'`,
		Args:              noSuchCommand,
		PersistentPreRunE: a.prepareStores,
		RunE:              showHelp,
		Version:           currentVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	root.AddCommand(
		newAppendCommand(a),
		newCatCommand(a),
		newCompletionCommand(a),
		newCopyCommand(a),
		newDatasetCommand(a),
		newAttrsCommand(a),
		newConsolidateCommand(a),
		newDiffCommand(a),
		newImportCommand(a),
		newInfoCommand(a),
		newMigrateCommand(a),
		newPlotCommand(a),
		newRepoCommand(a),
		newStatsCommand(a),
		newTreeCommand(a),
		newVerifyCommand(a),
		newVersionCommand(a),
	)
	root.PersistentFlags().Bool(forbiddenAsMissingFlag, false, "read a 403 from a source on HTTP or S3 as a missing key")
	root.PersistentFlags().StringArray(allowRefsFlag, nil, "`PREFIX[=URL]` lets references lead beneath PREFIX, or be read from URL instead; repeatable")
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("gozarr {{.Version}}\n")
	root.SetHelpCommand(newHelpCommand())
	return root
}

// newHelpCommand replaces cobra's, which takes an unknown command for a success.
func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Explain a command",
		Example: "  gozarr help cat",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil {
				return usageError{err}
			}
			if err := noSuchCommand(topic, rest); err != nil {
				return err
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

func newCompletionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print a completion script for bash, zsh, fish or powershell",
		Example: `  source <(gozarr completion bash)
  gozarr completion zsh > "${fpath[1]}/_gozarr"
  gozarr completion fish > ~/.config/fish/completions/gozarr.fish
  gozarr completion powershell | Out-String | Invoke-Expression`,
		Args:      exactArgs("SHELL"),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return root.GenZshCompletion(a.stdout)
			case "fish":
				return root.GenFishCompletion(a.stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(a.stdout)
			}
			return usagef("unknown shell %q: want bash, zsh, fish or powershell", args[0])
		},
	}
}
