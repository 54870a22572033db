package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func newRecordCommand() *cobra.Command {
	var (
		broker realBroker
		write  bool
	)
	cmd := &cobra.Command{
		Use:   "record --amqp URL --http URL PATH...",
		Short: "Fill in a scenario's results from a real RabbitMQ",
		Long: `Record plays a scenario on your RabbitMQ and prints it with that broker's result
lines, and a profile line for its version. "rabbitsim test" then shows whether the
simulator agrees.

Each scenario gets a virtual host of its own, which is removed afterwards, so the
user needs the administrator tag. An advance step waits in real time.`,
		Example: "  rabbitsim record --amqp amqp://guest:guest@localhost:5672 --http http://localhost:15672 -w my.scenario",
		Args:    needsPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			return runRecord(cmd, &broker, paths, write)
		},
	}
	broker.addFlags(cmd)
	cmd.Flags().BoolVarP(&write, "write", "w", false, "write the results into the files, in place of those they have")
	return cmd
}

func runRecord(cmd *cobra.Command, broker *realBroker, paths []string, write bool) error {
	files, err := scenarioFiles(paths)
	switch {
	case err != nil:
		return err
	case write && slices.Contains(files, "-"):
		return errors.New("--write needs files, not standard input")
	case !write && len(files) > 1:
		return fmt.Errorf("only one scenario can be printed; add --write to record these %d in place", len(files))
	}
	scenarios := make([][]script.Line, len(files))
	for i, file := range files {
		if scenarios[i], err = readRecordable(cmd, file); err != nil {
			return err
		}
	}

	ctx, stop := interruptible(cmd.Context())
	defer stop()
	version, err := broker.connect(ctx)
	if err != nil {
		return err
	}
	recordedIn, err := profile.Parse(version)
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "no profile line is written:", printableLines(err.Error()))
	}
	errs := make([]error, len(files))
	var wg sync.WaitGroup
	for i, file := range files {
		wg.Go(func() {
			recorded, err := broker.record(ctx, scenarios[i], 1)
			recorded = script.WithProfile(recorded, recordedIn)
			if err == nil && write {
				err = replaceFile(file, script.Format(recorded))
			} else if err == nil {
				text := script.Format(recorded)
				if _, ok := terminal(cmd); ok { // a file or a pipe gets it exact
					text = printableLines(text)
				}
				_, err = fmt.Fprint(cmd.OutOrStdout(), text)
			}
			if err != nil {
				errs[i] = inFile(file, err)
			}
		})
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil || !write {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%d recorded from RabbitMQ %s\n", len(files), printableLines(version))
	return nil
}

func readRecordable(cmd *cobra.Command, path string) ([]script.Line, error) {
	name, text, err := readInput(cmd, path, script.MaxText)
	if err != nil {
		return nil, err
	}
	lines, err := script.Parse(text)
	if err == nil {
		err = player.CheckNoFaults(lines)
	}
	if err != nil {
		return nil, inFile(name, err)
	}
	return lines, nil
}

// inFile puts the file's name, and the line if there is one, before an error.
func inFile(name string, err error) error {
	if mistake, ok := err.(*script.Error); ok { //nolint:errorlint // one joined with another must show whole
		return &scenario.Error{File: name, Line: mistake.Line, Err: mistake.Cause}
	}
	return &scenario.Error{File: name, Err: err}
}

// replaceFile changes a file's text all at once or not at all.
func replaceFile(path, text string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("--write needs a regular file")
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".rabbitsim-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = temp.WriteString(text)
	if err := errors.Join(err, temp.Chmod(info.Mode()), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
