package player

import (
	"context"
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// Record plays all the lines on a target, and returns them with the results
// that it gave. Any error is a [*script.Error].
func Record(ctx context.Context, target Target, lines []script.Line) ([]script.Line, error) {
	p := New(target)
	lines = slices.Clone(lines)
	for i, l := range lines {
		if l.Step == nil {
			continue
		}
		var err error
		if lines[i].Results, err = p.Play(ctx, l.Step); err != nil {
			return nil, &script.Error{Line: l.Number, Cause: err}
		}
	}
	return lines, nil
}

// CheckNoFaults reports the first step that only the simulator can play.
func CheckNoFaults(lines []script.Line) error {
	for _, l := range lines {
		if l.Step != nil && l.Step.Op().Scope() == op.OnBroker {
			return &script.Error{Line: l.Number, Cause: fmt.Errorf("%s is a fault step, which only the simulator plays", l.Step.Verb)}
		}
	}
	return nil
}
