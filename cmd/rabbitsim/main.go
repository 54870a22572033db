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

// An exitStatus ends a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	root := newRootCommand()
	root.SetArgs(commandLine(os.Args))
	os.Exit(execute(context.Background(), root))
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
		newServeCommand(false),
		newExploreCommand(),
		newCheckCommand(),
		newTestCommand(),
	)...)
	root.AddCommand(newRecordCommand(), newDiffCommand())
	root.AddCommand(imageCommands()...)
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
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status) && !errors.Is(err, errOutput):
		return int(status)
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

// release is set by packaging/build.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
