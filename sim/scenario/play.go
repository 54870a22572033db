package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/play/local"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A Player plays steps one at a time, so that its caller can inspect the broker
// in between. It is not safe for concurrent use.
type Player struct {
	target *local.Target
	player *player.Player
	broker *sim.Broker
}

// NewPlayer returns a player whose clients connect to b.
func NewPlayer(b *sim.Broker) *Player {
	t := local.New(host.Of(b))
	return &Player{target: t, player: player.New(t), broker: b}
}

// Play plays a step from [Scenario.Steps] and returns its result lines. What the
// broker refuses is a result. An [*Error] means that the step could not be
// played, or that ctx ended first. It switches on the plugins that the scenario names.
func (p *Player) Play(ctx context.Context, step Step) ([]string, error) {
	if step.parsed == nil {
		return nil, errors.New("scenario: a step must come from Scenario.Steps")
	}
	p.target.EnablePlugins(step.plugins)
	if d, found := script.DoubtOf(step.Text); found {
		h, vhost := host.Of(p.broker)
		h.Lock()
		h.Warn(explain.Warning{Code: explain.CodeScenarioText, VHost: vhost, Cause: fmt.Sprintf("on line %d, %s", step.Line, d.Cause), Fix: d.Fix})
		h.Unlock()
	}
	results, err := p.player.Play(ctx, step.parsed)
	if err != nil {
		return nil, &Error{File: step.file, Line: step.Line, Err: err}
	}
	return results, nil
}

// Close disconnects the player's clients, which requeues the messages they hold.
func (p *Player) Close() { p.target.Close() }

// Test plays the scenario on b and then disconnects its clients. It stops with
// a [*Difference] at the first step whose results are not those written under it.
func (s *Scenario) Test(ctx context.Context, b *sim.Broker) error {
	p := NewPlayer(b)
	defer p.Close()
	for _, l := range s.lines {
		if l.Step == nil {
			continue
		}
		step := s.step(l)
		got, err := p.Play(ctx, step)
		if err != nil {
			return err
		}
		if !slices.EqualFunc(got, step.Results, script.SameResult) {
			return &Difference{File: s.name, Step: step, Got: got}
		}
	}
	return nil
}

// Record plays the scenario on b and then disconnects its clients. It returns
// the scenario with b's results in place of any that it had.
func (s *Scenario) Record(ctx context.Context, b *sim.Broker) (*Scenario, error) {
	t := local.New(host.Of(b))
	defer t.Close()
	t.EnablePlugins(s.plugins)
	lines, err := player.Record(ctx, t, s.lines)
	if err != nil {
		return nil, inFile(s.name, err)
	}
	if script.ProfileOf(lines) != nil {
		lines = script.WithProfile(lines, profile.All[b.Profile()])
	}
	return &Scenario{name: s.name, lines: lines, plugins: s.plugins}, nil
}

// A Difference is a step that did not give the results written under it.
type Difference struct {
	// File is the name given to [Parse].
	File string
	// Step holds the results that were expected.
	Step Step
	// Got are the results that the broker gave.
	Got []string
}

// Error shows both sets of results from just before the first line that differs.
func (d *Difference) Error() string {
	same := 0
	for same < min(len(d.Step.Results), len(d.Got)) && script.SameResult(d.Step.Results[same], d.Got[same]) {
		same++
	}
	from := max(same-2, 0)
	return fmt.Sprintf("%s:%d: %s\n  want %s\n  got  %s", d.File, d.Step.Line, d.Step.Text, excerpt(d.Step.Results, from), excerpt(d.Got, from))
}

func excerpt(results []string, from int) string {
	const longest = 8
	if len(results) == 0 {
		return "no result"
	}
	var lines []string
	if from > 0 {
		lines = append(lines, fmt.Sprintf("(%d alike)", from))
	}
	to := min(from+longest, len(results))
	for _, result := range results[from:to] {
		lines = append(lines, "> "+strings.ReplaceAll(result, "\u00a0", `\u00a0`)) // or it would pass for a space
	}
	if to < len(results) {
		lines = append(lines, fmt.Sprintf("(%d more)", len(results)-to))
	}
	return strings.Join(lines, "\n       ")
}
