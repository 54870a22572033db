package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/atomicfile"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/play/differential"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// A diffRun is one use of the diff command.
type diffRun struct {
	broker      realBroker
	seed, count uint64
	folder      string
	shrink      bool
	profile     *profile.Profile

	mu       sync.Mutex // guards what follows, and the output
	played   uint64
	verdicts map[differential.Verdict]int
}

func newDiffCommand() *cobra.Command {
	d := &diffRun{verdicts: map[differential.Verdict]int{}}
	cmd := &cobra.Command{
		Use:   "diff --amqp URL --http URL",
		Short: "Compare the simulator with a real RabbitMQ on generated scenarios",
		Long: `Diff generates scenarios that mix limits, TTLs, dead-lettering, consumers and
policies, and plays each on the simulator and on your RabbitMQ. One that differs
is played twice more, more slowly. If it still differs it is shrunk and saved
with RabbitMQ's results, and the exit status is 1. The simulator takes the profile
of the broker's version, unless --profile names another.

Each scenario gets a virtual host of its own, which is removed afterwards, so the
user needs the administrator tag. Use a test broker: this is a steady load.`,
		Example: "  rabbitsim diff --amqp amqp://guest:guest@localhost:5672 --http http://localhost:15672 --count 1000",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return d.run(cmd) },
	}
	d.broker.addFlags(cmd)
	cmd.Flags().Uint64Var(&d.seed, "seed", 1, "the seed of the first scenario; the others count up from it")
	cmd.Flags().Uint64Var(&d.count, "count", 100, "how many scenarios to play")
	cmd.Flags().StringVar(&d.folder, "out", "differences", "the `folder` for scenarios that differ")
	cmd.Flags().BoolVar(&d.shrink, "shrink", true, "shorten a difference before saving it")
	return cmd
}

func (d *diffRun) run(cmd *cobra.Command) error {
	if d.count == 0 {
		return errors.New("--count must be at least 1")
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	version, err := d.broker.connect(ctx)
	if err != nil {
		return err
	}
	if d.profile, err = profileForBroker(cmd, version); err != nil {
		return fmt.Errorf("the broker's version: %w; choose one with --profile", err)
	}
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "playing seeds %d to %d on RabbitMQ %s\n", d.seed, d.seed+d.count-1, printableLines(version))

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var next atomic.Uint64
	var wg sync.WaitGroup
	for range d.broker.jobs {
		wg.Go(func() {
			for i := next.Add(1) - 1; i < d.count && ctx.Err() == nil; i = next.Add(1) - 1 {
				if err := d.check(ctx, cmd, d.seed+i); err != nil {
					fail(fmt.Errorf("seed %d: %w", d.seed+i, err))
				}
			}
		})
	}
	wg.Wait()
	fmt.Fprintf(out, "%d the same, %d the same when played more slowly, %d different\n",
		d.verdicts[differential.Same], d.verdicts[differential.Unsteady], d.verdicts[differential.Different])
	if ctx.Err() == nil && d.verdicts[differential.Different] > 0 {
		return errFailed
	}
	return context.Cause(ctx)
}

// scenarioFile is what diff may replace.
var scenarioFile = atomicfile.Kind{Name: "a scenario", Is: func(head []byte) bool {
	_, err := script.Parse(head)
	return err == nil
}}

func (d *diffRun) check(ctx context.Context, cmd *cobra.Command, seed uint64) error {
	comparison := differential.Comparison{Real: d.broker.record, Simulated: differential.Simulator(*d.profile)}
	verdict, lines, err := comparison.Check(ctx, seed)
	if err != nil {
		return err
	}
	path := filepath.Join(d.folder, fmt.Sprintf("seed-%d.scenario", seed))
	if verdict == differential.Different {
		if d.shrink {
			lines = comparison.Shrink(ctx, lines)
		}
		if err := os.MkdirAll(d.folder, 0o777); err != nil {
			return err
		}
		if err := atomicfile.Write(path, scenarioFile, []byte(script.Format(script.WithProfile(lines, d.profile)))); err != nil {
			return err
		}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	d.verdicts[verdict]++
	switch verdict {
	case differential.Different:
		fmt.Fprintf(cmd.OutOrStdout(), "seed %d differs; see: rabbitsim test %s\n", seed, printableLines(path))
	case differential.Unsteady:
		fmt.Fprintf(cmd.OutOrStdout(), "seed %d is the same only when played more slowly\n", seed)
	}
	if d.played++; d.played%100 == 0 && d.played < d.count {
		fmt.Fprintf(cmd.ErrOrStderr(), "%d of %d played\n", d.played, d.count)
	}
	return nil
}
