package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/serve/fault"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
	"github.com/rabbitsim/rabbitsim/sim"
)

// An exploration is one use of the explore command.
type exploration struct {
	command              []string
	only, variable       string
	definitions, html    string
	kinds                []string
	budget, jobs, atMost int
	port                 uint16
	timeout              time.Duration
	asJSON               bool
	newBroker            func() (*sim.Broker, error)

	mu     sync.Mutex // guards what follows, and the progress line
	report exploreReport
}

func newExploreCommand() *cobra.Command {
	x := &exploration{}
	cmd := &cobra.Command{
		Use:   "explore [flags] -- COMMAND [ARG...]",
		Short: "Run a test in any language again with each fault at each frame",
		Long: `Run COMMAND against a new broker, whose address is in AMQP_URL, first with no fault.
Then run it again for each fault at each frame of that run: a lost publish, confirm,
delivery or ack, a nack, a restart, a cancelled consumer and more. A run passes if
COMMAND exits with 0.

It exits with 0 if all pass, with 1 if a fault breaks COMMAND, and with 2 if COMMAND
fails with no fault or cannot start.`,
		Example: `  rabbitsim explore -- pytest tests/test_orders.py
  rabbitsim explore --fault cut_before_confirm_1_to_orders -- node orders.test.js`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("explore needs a command to run, as in: rabbitsim explore -- pytest")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			x.command = args
			return x.run(cmd)
		},
	}
	f := cmd.Flags()
	f.SetInterspersed(false)
	f.StringVar(&x.only, "fault", "", "try only the fault with this `NAME`")
	f.StringSliceVar(&x.kinds, "kinds", nil, "try only these `KINDS`: cut, nack, restart, cancel, close-channel, delay, alarm, half-open (default all but the last)")
	f.IntVar(&x.budget, "budget", 500, "try at most `N` faults, sampled evenly")
	f.IntVar(&x.atMost, "max-failures", 3, "stop after `N` faults have broken the command; 0 tries all")
	f.IntVarP(&x.jobs, "jobs", "j", 1, "how many runs to make at once")
	f.DurationVar(&x.timeout, "timeout", 0, "end a run, as failed, after this `duration` (default 5m with no fault, then 30s and ten times what that took)")
	f.StringVar(&x.definitions, "definitions", "", "start each broker from the topology in a RabbitMQ definitions `FILE`")
	f.StringVar(&x.variable, "env", "AMQP_URL", "the `NAME` of the variable that has the broker's address")
	f.Uint16Var(&x.port, "port", 0, "listen on this `PORT` of 127.0.0.1, and not on a free one")
	f.StringVar(&x.html, "html", "", "write the first run that a fault breaks as a page, to `FILE`")
	f.BoolVar(&x.asJSON, "json", false, "print the result as JSON")
	cmd.MarkFlagsMutuallyExclusive("fault", "kinds")
	cmd.MarkFlagsMutuallyExclusive("fault", "budget")
	return cmd
}

func (x *exploration) check() (only []fault.Fault, err error) {
	switch {
	case x.budget < 1 || x.atMost < 0 || x.timeout < 0:
		return nil, errors.New("--budget must be at least 1, and neither --max-failures nor --timeout may be negative")
	case x.jobs < 1 || x.jobs > 256:
		return nil, fmt.Errorf("--jobs must be from 1 to 256, not %d", x.jobs)
	case x.port != 0 && x.jobs > 1:
		return nil, errors.New("--port cannot go with --jobs: each run needs a port of its own")
	case x.variable == "" || strings.Contains(x.variable, "="):
		return nil, fmt.Errorf("--env is %q, and must be the name of a variable", x.variable)
	case x.html == "-":
		return nil, errors.New("--html needs the name of a file: standard output has the report")
	case sameFile(x.html, x.definitions):
		return nil, fmt.Errorf("--html would overwrite %q, which is being read", x.html)
	case page.Kind.Check(x.html) != nil:
		return nil, pathError(x.html, page.Kind.Check(x.html))
	case x.only != "":
		return []fault.Fault{{}, {Kind: fault.HalfOpen}}, nil
	}
	for _, kind := range x.kinds {
		f := fault.Fault{Kind: fault.Kind(kind)}
		if err := f.Check(false); err != nil {
			return nil, fmt.Errorf("--kinds: %w", err)
		}
		only = append(only, f)
	}
	return only, nil
}

func (x *exploration) run(cmd *cobra.Command) error {
	only, err := x.check()
	if err != nil {
		return err
	}
	var name string
	var definitions []byte
	if x.definitions != "" {
		if name, definitions, err = readInput(cmd, x.definitions, jsonobject.MaxSize); err != nil {
			return err
		}
	}
	x.newBroker = func() (*sim.Broker, error) {
		b := sim.New(sim.WithProfile(profileOf(cmd)), pluginsOf(cmd), sim.WithRealClock())
		if x.definitions != "" {
			if err := b.LoadDefinitions(definitions); err != nil {
				return nil, pathError(name, err)
			}
		}
		return b, nil
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	clean, err := x.play(ctx, nil, cmp.Or(x.timeout, 5*time.Minute))
	switch {
	case err != nil:
		return err
	case clean.failure != "":
		return fmt.Errorf("with no fault the command %s, so none was tried%s", clean.failure, indented("Its output", clean.output))
	case len(clean.points) == 0:
		return fmt.Errorf("the command made no connection to the broker in %s, so there is no fault to try", x.variable)
	}
	x.timeout = cmp.Or(x.timeout, (30*time.Second + 10*clean.took).Round(time.Second))
	plan, err := x.plan(fault.Plan(fault.WithoutFarewell(clean.points), only, nil))
	if err == nil {
		err = x.tryAll(ctx, cmd, plan)
	}
	if err != nil {
		return err
	}
	if x.html != "" && len(x.report.Failures) > 0 {
		if err := page.WriteFile(x.html, x.report.Failures[0].show); err != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "the page cannot be written:", pathError(x.html, err)) // the report is still wanted
		}
	}
	return x.report.write(cmd.OutOrStdout(), x.asJSON)
}

func (x *exploration) plan(all []fault.Fault) ([]fault.Fault, error) {
	if x.only == "" {
		if len(all) == 0 {
			return nil, errors.New("no fault of those kinds fits any frame of the command's run")
		}
		plan := fault.Sample(all, x.budget)
		x.report.Planned, x.report.LeftOut = len(plan), len(all)-len(plan)
		return plan, nil
	}
	var names []string
	for _, f := range all {
		if names = append(names, f.Name()); f.Name() == x.only {
			x.report.Planned = 1
			return []fault.Fault{f}, nil
		}
	}
	return nil, fmt.Errorf("the command's run has no fault %q; it has %d, such as %q", x.only, len(names), names[max(len(names)-3, 0):])
}

func (x *exploration) tryAll(ctx context.Context, cmd *cobra.Command, plan []fault.Fault) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	progress := io.Discard
	if file, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		progress = file
	}
	defer fmt.Fprint(progress, "\r\x1b[K")
	started := 0
	next := func() (i int, ok bool) {
		x.mu.Lock()
		defer x.mu.Unlock()
		if started == len(plan) || ctx.Err() != nil || x.atMost > 0 && len(x.report.Failures) >= x.atMost {
			return 0, false
		}
		started++
		fmt.Fprintf(progress, "\r\x1b[K%d of %d, %d failed: %.50s", started, len(plan), len(x.report.Failures), plan[started-1].Name())
		return started - 1, true
	}
	var wg sync.WaitGroup
	for range x.jobs {
		wg.Go(func() {
			for i, ok := next(); ok; i, ok = next() {
				if err := x.try(ctx, cmd, i, &plan[i]); err != nil {
					fail(err)
				}
			}
		})
	}
	wg.Wait()
	slices.SortFunc(x.report.Failures, func(a, b exploreFailure) int { return a.index - b.index })
	return context.Cause(ctx)
}

// try makes a run with a fault, and a second if that fails.
func (x *exploration) try(ctx context.Context, cmd *cobra.Command, index int, f *fault.Fault) error {
	first, err := x.play(ctx, f, x.timeout)
	second := first
	if err == nil && first.failure != "" {
		second, err = x.play(ctx, f, x.timeout)
	}
	if err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.report.Tried++
	switch {
	case first.failure != "":
		x.report.Failures = append(x.report.Failures, exploreFailure{
			index: index, Fault: f.Name(), Result: first.failure, Repeats: second.failure != "",
			show: first.show, Story: first.story, Output: first.output, Replay: x.replay(cmd, f.Name()),
		})
	case !first.struck:
		x.report.Unreached++
	}
	return nil
}

// replay returns the command line that tries one fault again.
func (x *exploration) replay(cmd *cobra.Command, name string) string {
	words := []string{cmd.Root().Name(), cmd.Name(), "--fault", name}
	for _, flag := range []string{"profile", "plugins", "definitions", "env", "port", "timeout"} {
		if f := cmd.Flag(flag); f.Changed {
			words = append(words, "--"+flag, f.Value.String())
		}
	}
	words = slices.Concat(words, []string{"--"}, x.command)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./:=@%+,-]+$`)
