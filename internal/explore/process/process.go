// Package process plays the runs of a search as processes: a test and its applications, in any language.
package process

import (
	"cmp"
	"context"
	"crypto/tls"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/explore/search"
)

// An App is a process that runs beside the test. Its command is a line for the shell.
type App struct{ Name, Command string }

// A Setup says what a run is made of.
type Setup struct {
	// Test may be empty if there are apps.
	Test      []string
	Apps      []App
	Variables []Variable
	// NewServer returns a new broker's, on a clock that runs and can be moved, and what closes both. VHost is the one in the URLs.
	NewServer func() (s *assembly.Server, closeAll func(), err error)
	VHost     string
	// Port is that of the test's address, or 0 for a free one. TLS may be nil.
	Port uint16
	TLS  *tls.Config
	// Timeout is the test's, or 0 for one that goes by the clean run. Patience, BackOff and the least Quiet are those of [app.Timing].
	Timeout, Patience, BackOff, Quiet time.Duration
	// Names, unless empty, are the only runs to make.
	Names []string
	// Attempted is told of each run with faults, from any goroutine.
	Attempted func(*search.Attempt)
}

// A Runner implements search.Runner.
type Runner struct {
	ctx    context.Context
	setup  Setup
	keeper *keeper

	mu      sync.Mutex
	timeout time.Duration
	// finishes has the apps that end by themselves in a clean run.
	finishes map[string]bool
}

// New returns a runner whose runs end with ctx. It must be closed.
func New(ctx context.Context, setup Setup) (*Runner, error) {
	k, err := newKeeper()
	return &Runner{ctx: ctx, setup: setup, keeper: k, timeout: cmp.Or(setup.Timeout, 5*time.Minute), finishes: map[string]bool{}}, err
}

// Close removes the folder of the runs.
func (r *Runner) Close() error { return r.keeper.close() }

// Clean implements search.Runner.
func (r *Runner) Clean(run *search.Run) (*search.Result, error) {
	began := time.Now()
	result, err := r.play(run)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timeout = cmp.Or(r.setup.Timeout, (30*time.Second + 10*time.Since(began)).Round(time.Second))
	return result, err
}

// Try implements search.Runner. The first fault of a pair that is asked for is tried too, since that shows the points after it.
func (r *Runner) Try(run *search.Run, judge search.Judge) error {
	picks := func(name string) bool { return name == run.Name || strings.HasPrefix(name, run.Name+"/") }
	if len(r.setup.Names) > 0 && !slices.ContainsFunc(r.setup.Names, picks) {
		return nil
	}
	result, err := r.play(run)
	if err == nil {
		r.setup.Attempted(judge(result, r.play))
	}
	return err
}
