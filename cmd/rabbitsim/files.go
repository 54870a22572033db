package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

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
func pathError(path string, err error) error {
	if inner := (*fs.PathError)(nil); errors.As(err, &inner) {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// scenarioFiles replaces each folder among paths with the *.scenario files in and below it.
func scenarioFiles(paths []string) ([]string, error) {
	var files []string
	for _, root := range paths {
		if info, err := os.Stat(root); root == "-" || err != nil || !info.IsDir() {
			files = append(files, root) // reading it reports any fault
			continue
		}
		before := len(files)
		// The separator makes the walk enter a folder that is given by a link.
		err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.EqualFold(filepath.Ext(path), ".scenario") {
				files = append(files, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s: no *.scenario file in this folder", root)
		}
	}
	return files, nil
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
