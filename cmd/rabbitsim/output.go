package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

var errOutput = errors.New("cannot write to standard output")

// An output is standard output. A write that fails ends the command, whether or not its caller looks.
type output struct {
	to   io.Writer
	fail context.CancelCauseFunc
}

func (o output) Write(p []byte) (int, error) {
	n, err := o.to.Write(p)
	if err != nil {
		err = fmt.Errorf("%w: %w", errOutput, withoutPath(err))
		o.fail(err)
	}
	return n, err
}

// outputFile returns the file behind standard output, or nil.
func outputFile(cmd *cobra.Command) *os.File {
	o, _ := cmd.OutOrStdout().(output)
	file, _ := o.to.(*os.File)
	return file
}

// terminal reports whether the output is a terminal, and its width or 0.
func terminal(cmd *cobra.Command) (width int, ok bool) {
	width, _, err := term.GetSize(int(outputFile(cmd).Fd()))
	return max(width, 0), err == nil
}

// isOutput reports whether path is "-", or another name for standard output such as /dev/stdout.
func isOutput(cmd *cobra.Command, path string) bool {
	named, errNamed := os.Stat(path)
	out, errOut := outputFile(cmd).Stat()
	return path == "-" || errNamed == nil && errOut == nil && os.SameFile(named, out)
}
