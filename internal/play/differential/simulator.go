package differential

import (
	"context"

	"github.com/rabbitsim/rabbitsim/internal/core/profile"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/play/local"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// Simulator returns the simulated side of a [Comparison], which plays on a new broker each time.
func Simulator(p profile.Profile) func(context.Context, []script.Line) ([]script.Line, error) {
	return func(ctx context.Context, lines []script.Line) ([]script.Line, error) {
		t := local.New(host.New(engine.Options{Profile: p}, nil), "/")
		defer t.Close()
		return player.Record(ctx, t, lines)
	}
}
