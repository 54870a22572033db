// Package playground is the editor's side of a run, the same behind `rabbitsim play`
// and, as WebAssembly, in the static playground.
package playground

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

// The limits of one run, besides those of every page. The caller of [Play] enforces MaxTime.
const (
	MaxText   = 64 << 10
	MaxTime   = 10 * time.Second
	maxCopies = 200_000
)

// Play plays a scenario in every profile, and returns its page. That opens on
// the profile that the scenario names, or else on the chosen one.
func Play(ctx context.Context, name string, text []byte, chosen sim.Profile, plugins sim.Option) ([]byte, error) {
	if len(text) > MaxText {
		return nil, fmt.Errorf("the editor takes at most %d KiB of text", MaxText>>10)
	}
	s, err := scenario.Parse(name, text)
	if err != nil {
		return nil, err
	}
	if err := checkCopies(text); err != nil {
		return nil, err
	}
	if own, named := s.Profile(); named {
		chosen = own
	}
	var html bytes.Buffer
	b, others := Brokers(chosen, plugins)
	err = s.WritePage(ctx, &html, b, others...)
	return html.Bytes(), err
}

// Brokers returns a new broker with the chosen profile, and one with each of the others.
func Brokers(chosen sim.Profile, plugins sim.Option) (b *sim.Broker, others []*sim.Broker) {
	for _, p := range sim.Profiles() {
		if p != chosen {
			others = append(others, sim.New(sim.WithProfile(p), plugins))
		}
	}
	return sim.New(sim.WithProfile(chosen), plugins), others
}

// Mistake returns an error of [Play] as the editor shows it.
func Mistake(err error) page.Mistake {
	if at := (*scenario.Error)(nil); errors.As(err, &at) {
		return page.Mistake{Line: at.Line, Cause: at.Err.Error()}
	}
	return page.Mistake{Cause: err.Error()}
}

// checkCopies bounds the one kind of work that a run cannot be stopped in: a single
// operation, which may dead-letter every message through every queue.
func checkCopies(text []byte) error {
	lines, err := script.Parse(text)
	queues, messages := 0, 0
	for _, l := range lines {
		if l.Step == nil {
			continue
		}
		published, _ := l.Step.Load()
		if messages += published; l.Step.Verb == "queue" {
			queues++
		}
		if messages > maxCopies/max(queues, 1) {
			return &scenario.Error{Line: l.Number, Err: fmt.Errorf("queues times messages may be at most %s", scene.Count(maxCopies))}
		}
	}
	return err
}
