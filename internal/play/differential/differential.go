// Package differential generates scenarios, plays them on a real broker and on
// the simulator, and shrinks those on which the two differ.
//
// Timing must decide no result, so TTLs lie seconds away from every advance, and each
// dead-letter target has one source. Streams, exchange types and invalid arguments are
// left to the recordings. These known differences and races are never generated:
//
//   - a policy that takes reject-publish away from a quorum queue, and ties between policies;
//   - consumer priorities on a quorum queue with a single active consumer, and a TTL of 0 on a quorum queue;
//   - a requeue under a global prefetch, and a channel that holds messages of several queues;
//   - a publish while the effects of the last one are under way, in a dead-letter cycle or to
//     several queues that include a quorum queue;
//   - a quorum queue with reject-publish as the dead-letter target of another.
package differential

import (
	"context"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/play/local"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// A Comparison holds the two brokers. Each returns the lines with its own
// results, starts empty every time, and may be called concurrently.
type Comparison struct {
	// Real waits pace times as long as usual for the effects of each step.
	Real      func(ctx context.Context, lines []script.Line, pace int) ([]script.Line, error)
	Simulated func(ctx context.Context, lines []script.Line) ([]script.Line, error)
}

// A Verdict is the outcome of one scenario.
type Verdict int

// The verdicts.
const (
	Same     Verdict = iota
	Unsteady         // the real broker differed, and agreed when played again more slowly
	Different
)

const (
	slowPace = 2
	replays  = 2
)

// Check plays the scenario of that seed on both brokers. With [Different] come
// its lines up to the first difference, with the real broker's results.
func (c Comparison) Check(ctx context.Context, seed uint64) (Verdict, []script.Line, error) {
	var recorded []script.Line
	for try := range 1 + replays {
		pace := either(try == 0, 1, slowPace)
		lines, err := script.Parse([]byte(Generate(seed, pace)))
		if err != nil {
			return 0, nil, err
		}
		if recorded, err = c.difference(ctx, lines, pace); err != nil {
			return 0, nil, err
		}
		if recorded == nil {
			return either(try == 0, Same, Unsteady), nil, nil
		}
	}
	return Different, recorded, nil
}

// difference returns the real broker's recording up to the first step at which
// the simulator differs, or nil if there is none.
func (c Comparison) difference(ctx context.Context, lines []script.Line, pace int) ([]script.Line, error) {
	simulated, err := c.Simulated(ctx, lines)
	if err != nil {
		return nil, err
	}
	recorded, err := c.Real(ctx, lines, pace)
	if err != nil {
		return nil, err
	}
	for i, l := range recorded {
		if !slices.Equal(l.Results, simulated[i].Results) {
			return recorded[:i+1], nil
		}
	}
	return nil, nil
}

// Simulator returns the simulated side of a [Comparison], which plays on a new broker each time.
func Simulator(p profile.Profile) func(context.Context, []script.Line) ([]script.Line, error) {
	return func(ctx context.Context, lines []script.Line) ([]script.Line, error) {
		t := local.New(host.New(engine.Options{Profile: p}, nil), "/")
		defer t.Close()
		return player.Record(ctx, t, lines)
	}
}
