// Package gotest is what a search needs of "go test": subtests that its -run flag picks or cannot leave out, and the way to replay one.
package gotest

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// Subtests makes those of one test. It is safe for concurrent use.
type Subtests struct {
	t *testing.T
	// levels are the parts of the -run flag that pick among the subtests.
	levels  []string
	running *lastWords
}

// Of returns those of t. It must be closed.
func Of(t *testing.T) *Subtests {
	s := &Subtests{t: t, running: newLastWords(testing.Verbose())}
	if run := flag.Lookup("test.run"); run != nil {
		s.levels = levelsBelow(run.Value.String(), t.Name())
	}
	return s
}

// Close is for when no subtest is running.
func (s *Subtests) Close() { s.running.close() }

// Picked returns the pattern by which the user has asked for some subtests, or "".
func (s *Subtests) Picked() string { return strings.Join(s.levels, "/") }

// Run is t.Run. If the program dies meanwhile, the subtest's name is printed.
func (s *Subtests) Run(name string, f func(*testing.T)) {
	s.t.Helper()
	s.t.Run(name, func(t *testing.T) {
		t.Helper()
		t.Cleanup(s.running.add(t.Name()))
		f(t)
	})
}

// Here is Run in the test itself.
func (s *Subtests) Here(f func(*testing.T)) {
	s.t.Helper()
	defer s.running.add(s.t.Name())()
	f(s.t)
}

// Always is Run for a subtest that those which were picked cannot do without. It goes below a name that is picked.
func (s *Subtests) Always(name string, f func(*testing.T)) {
	s.t.Helper()
	for _, level := range slices.Backward(s.levels) {
		name = example(level) + "/" + name
	}
	s.Run(name, f)
}

func pattern(name string) string {
	var levels []string
	for level := range strings.SplitSeq(name, "/") {
		levels = append(levels, "^"+regexp.QuoteMeta(level)+"$")
	}
	return strings.Join(levels, "/")
}

// Command returns the one that runs the test with that name alone.
func Command(name string) string {
	return "go test -run '" + strings.ReplaceAll(pattern(name), "'", `'\''`) + "'"
}

const childVariable = "RABBITSIM_REPLAY_FOR_PAGE"

// IsChild reports whether the program was started by Output, and is to print only what its test does.
func IsChild() bool { return os.Getenv(childVariable) != "" }

// Output runs the test with that name alone in a new process, and returns the end of what that prints.
func Output(ctx context.Context, name string) string {
	const most = 8 << 10
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	own := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool { return strings.HasPrefix(arg, "-test.") })
	child := exec.CommandContext(ctx, os.Args[0], append([]string{"-test.run=" + pattern(name)}, own...)...)
	child.Env, child.WaitDelay = append(os.Environ(), childVariable+"=1"), time.Second
	out, _ := child.CombinedOutput() // it is meant to fail
	out = summaryLine.ReplaceAll(out, nil)
	return strings.ToValidUTF8(string(out[max(len(out)-most, 0):]), "")
}

var summaryLine = regexp.MustCompile(`(?m)^( *--- FAIL: .*|FAIL|PASS|coverage: .*)\n`)
