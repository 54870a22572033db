// Package scenario reads, plays and prints scenarios: text files of steps
// against a broker, with what its clients see under each step.
//
//	queue orders x-max-length=2
//	publish orders a b c
//	> ack ack ack
//	drain orders
//	> b
//	> c
//
// docs/reference/scenario-format.md in the repository describes the format.
package scenario

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A Scenario is a parsed scenario. It never changes, and may be played any number of times.
type Scenario struct {
	name    string
	lines   []script.Line
	plugins []exchange.Plugin
}

// A Step is one step of a [Scenario].
type Step struct {
	// Line counts from 1.
	Line int
	// Text is the step as it was written.
	Text string
	// Results are the result lines written under it, without their "> ".
	Results []string

	file    string
	parsed  *script.Step
	plugins []exchange.Plugin
}

// An Error is a mistake in a scenario, or the reason that a step could not be played.
type Error struct {
	// File is the name given to [Parse].
	File string
	// Line is 0 if the error concerns the whole text.
	Line int
	// Err is the cause.
	Err error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Parse reads a scenario, and returns its first mistake as an [*Error]. The name
// is used only in errors.
func Parse(name string, text []byte) (*Scenario, error) {
	lines, err := script.Parse(text)
	if err != nil {
		return nil, inFile(name, err)
	}
	return &Scenario{name: name, lines: lines, plugins: script.PluginsOf(lines)}, nil
}

func inFile(name string, err error) error {
	if mistake := (*script.Error)(nil); errors.As(err, &mistake) {
		return &Error{File: name, Line: mistake.Line, Err: mistake.Cause}
	}
	return &Error{File: name, Err: err}
}

// Profile returns the profile that the scenario names in a line such as
// "profile 4.3", if it has one. A scenario is played on the broker that it is
// given, so pass this to [sim.WithProfile].
func (s *Scenario) Profile() (p sim.Profile, named bool) {
	i := slices.Index(profile.All, script.ProfileOf(s.lines))
	return sim.Profile(max(i, 0)), i >= 0
}

// Steps returns the scenario's steps, in order.
func (s *Scenario) Steps() []Step {
	var steps []Step
	for _, l := range s.lines {
		if l.Step != nil {
			steps = append(steps, s.step(l))
		}
	}
	return steps
}

func (s *Scenario) step(l script.Line) Step {
	return Step{Line: l.Number, Text: l.Text, Results: slices.Clone(l.Results), file: s.name, parsed: l.Step, plugins: s.plugins}
}

// String returns the scenario's text, with its comments and results.
func (s *Scenario) String() string { return script.Format(s.lines) }
