package gotest

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// lastWords has the names of the running subtests printed if the program dies. A panic on another goroutine runs
// nothing of ours, and to print each name beforehand would bury the report. So a child process keeps the
// last line that it is sent, and prints that when its input ends, unless it has been killed by then.
type lastWords struct {
	mu    sync.Mutex
	names []string
	to    io.Writer
	tail  *exec.Cmd // may be nil
}

// newLastWords does nothing for a verbose test, which prints each name anyway.
func newLastWords(verbose bool) *lastWords {
	if verbose {
		return &lastWords{to: io.Discard}
	}
	tail := exec.Command("tail", "-n", "1")
	tail.Stdout = os.Stderr
	if input, err := tail.StdinPipe(); err == nil && tail.Start() == nil {
		return &lastWords{to: input, tail: tail}
	}
	return &lastWords{to: os.Stderr}
}

func (w *lastWords) add(name string) (remove func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.names = append(w.names, name)
	_, _ = fmt.Fprintln(w.to, "rabbitsim was running", strings.Join(w.names, " and ")) // the tests matter more
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.names = slices.DeleteFunc(w.names, func(other string) bool { return other == name })
	}
}

func (w *lastWords) close() {
	if w.tail != nil {
		_ = w.tail.Process.Kill() // it has nothing to finish
		_ = w.tail.Wait()
	}
}
