package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

var errNoSteps = errors.New("the scenario has no steps")

// readScenario reads and parses a file, or standard input for "-".
func readScenario(cmd *cobra.Command, path string) (*scenario.Scenario, error) {
	name, text, err := readInput(cmd, path, script.MaxText)
	if err != nil {
		return nil, err
	}
	return scenario.Parse(name, text)
}

// readInput reads at most limit bytes from a file, or from standard input for "-".
func readInput(cmd *cobra.Command, path string, limit int) (name string, text []byte, err error) {
	name, in := "<stdin>", cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			if to, _ := os.Readlink(path); to != "" && errors.Is(err, fs.ErrNotExist) {
				err = fmt.Errorf("it is a link to %s, which is missing", to)
			}
			return "", nil, pathError(path, err)
		}
		defer func() { _ = file.Close() }()
		name, in = path, file
	}
	if text, err = textfile.Read(in, limit); err != nil {
		return "", nil, pathError(name, err)
	}
	return name, text, nil
}

// pathError names the file once, and leaves out the system call.
func pathError(path string, err error) error { return fmt.Errorf("%s: %w", path, withoutPath(err)) }

func withoutPath(err error) error {
	if inner := (*fs.PathError)(nil); errors.As(err, &inner) {
		return inner.Err
	}
	return err
}

// needsPaths refuses a command line that names no scenario.
func needsPaths(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("%s needs a scenario file, a folder of them, or - for standard input", cmd.Name())
	}
	return nil
}

// sameFile reports whether both paths lead to one existing file.
func sameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}
