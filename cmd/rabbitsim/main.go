// Command rabbitsim plays scenarios on a simulated RabbitMQ, serves that broker
// to other programs, and compares it with a real one.
//
// It exits with 0 if all went well, 1 if what it was asked to check does not
// hold, and 2 if it could not do its work.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// errFailed ends a command with status 1, once it has printed its findings.
var errFailed = errors.New("failed")

func main() {
	os.Exit(execute(context.Background(), newRootCommand()))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "rabbitsim",
		Short:         "A deterministic RabbitMQ simulator on a fake clock",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.CompletionOptions.HiddenDefaultCmd = true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	addProfileFlag(root)
	root.AddCommand(withPluginsFlag(
		newRunCommand(),
		newDemoCommand(),
		newPlayCommand(),
		newServeCommand(),
		newExploreCommand(),
		newCheckCommand(),
		newTestCommand(),
	)...)
	root.AddCommand(newRecordCommand(), newDiffCommand())
	return root
}

// execute runs the command line and returns its exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	root.SetOut(output{root.OutOrStdout(), fail})
	err := root.ExecuteContext(ctx)
	if lost := context.Cause(ctx); errors.Is(lost, errOutput) && !errors.Is(err, errOutput) {
		err = errors.Join(lost, err)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFailed) && !errors.Is(err, errOutput):
		return 1
	default:
		fmt.Fprintln(root.ErrOrStderr(), "rabbitsim:", printableLines(strings.TrimSpace(err.Error())))
		return 2
	}
}

// printableLines makes text of several lines safe for a terminal.
func printableLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "    "), "\n")
	for i, line := range lines {
		lines[i] = field.Printable(line)
	}
	return strings.Join(lines, "\n")
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
