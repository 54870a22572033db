package differential

import (
	"context"

	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

// Simulator returns the simulated side of a [Comparison].
func Simulator(profile sim.Profile) func(context.Context, []script.Line) ([]script.Line, error) {
	return func(ctx context.Context, lines []script.Line) ([]script.Line, error) {
		s, err := scenario.Parse("generated", []byte(script.Format(lines)))
		if err == nil {
			s, err = s.Record(ctx, sim.New(sim.WithProfile(profile)))
		}
		if err != nil {
			return nil, err
		}
		return script.Parse([]byte(s.String()))
	}
}
