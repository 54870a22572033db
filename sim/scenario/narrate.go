package scenario

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/show/camera"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
	"github.com/rabbitsim/rabbitsim/internal/show/timeline"
	"github.com/rabbitsim/rabbitsim/sim"
)

// NarrateOptions say how [Scenario.Narrate] writes. The zero value is plain text.
type NarrateOptions struct {
	// Color turns on ANSI colours.
	Color bool
	// Width is the column to fold lines at. If it is 0, only comments are folded.
	Width int
	// Warnings ends the timeline with the broker's warnings.
	Warnings bool
	// Pause, if set, is called once a step has been written and before it is
	// played. An error from it ends the narration.
	Pause func() error
}

// Narrate plays the scenario on b and writes a timeline for people to read: the
// comments, each step with the simulated time, what happened and why, and a
// picture of each queue that changed. Its wording may change between versions.
//
// The scenario is also played on the others, which are meant to have other
// profiles, and the timeline shows where they differ. All clients are
// disconnected at the end.
func (s *Scenario) Narrate(ctx context.Context, w io.Writer, o NarrateOptions, b *sim.Broker, others ...*sim.Broker) error {
	n := narrator{scenario: s, out: timeline.New(w, o.Color, o.Width), pause: o.Pause}
	for _, b := range slices.Concat([]*sim.Broker{b}, others) {
		t := take{NewPlayer(b), camera.Glance(b, b.Profile().String())}
		defer t.close()
		n.takes, n.profiles = append(n.takes, t), append(n.profiles, b.Profile())
	}
	err := n.narrate(ctx)
	if err == nil && o.Warnings { // before the clients leave, which could raise more
		var warnings []string
		for _, w := range b.Warnings() {
			warnings = append(warnings, w.String())
		}
		n.out.Warnings(warnings)
	}
	if flushErr := n.out.Flush(); err == nil {
		return flushErr
	}
	return err
}

// A take is one playing of a scenario in front of a camera.
type take struct {
	player *Player
	camera *camera.Camera
}

// close stops the camera first, so that it does not see the clients leave.
func (t take) close() {
	t.camera.Stop()
	t.player.Close()
}

type narrator struct {
	scenario *Scenario
	out      *timeline.Writer
	pause    func() error
	takes    []take
	profiles []sim.Profile // of the takes
}

func (n *narrator) narrate(ctx context.Context) error {
	title, lines := splitTitle(n.scenario.lines)
	if title != "" {
		n.out.Title(title)
	}
	if own := n.scenario.writtenFor(n.profiles); own != n.profiles[0] && slices.ContainsFunc(lines, isComment) {
		n.out.Note(fmt.Sprintf("The narration is written for profile %s, and this is %s.", own, n.profiles[0]))
	}
	for shown, l := range passages(lines) {
		if shown.Note {
			n.out.Note(shown.Text)
		} else if err := n.step(ctx, shown, n.scenario.step(l)); err != nil {
			return err
		}
	}
	return nil
}

func (n *narrator) step(ctx context.Context, shown scene.Line, step Step) error {
	outcomes := make([]timeline.Outcome, len(n.takes))
	for i, t := range n.takes {
		outcomes[i] = timeline.Outcome{Run: t.camera.Run(), Began: t.camera.Begin(step.Line, 0)}
	}
	n.out.Step(outcomes[0].Began, scene.Text(shown.Text, scene.LongestText))
	if n.pause != nil {
		if err := n.out.Flush(); err != nil {
			return err
		}
		if err := n.pause(); err != nil {
			return err
		}
	}
	for i, t := range n.takes {
		results, err := t.player.Play(ctx, step)
		if err != nil {
			return err
		}
		outcomes[i].Frame = t.camera.End(results)
	}
	n.out.Outcome(outcomes[0], outcomes[1:]...)
	return nil
}

// splitTitle takes off the first line if it is a comment with a bare "#" under it,
// and any line that names a profile.
func splitTitle(lines []script.Line) (title string, rest []script.Line) {
	lines = script.WithPlugins(script.WithProfile(lines, nil), nil)
	if len(lines) < 2 || lines[0].Step != nil || lines[1].Text != "#" {
		return "", lines
	}
	return scene.Text(commentText(lines[0]), scene.LongestText), lines[2:]
}

// writtenFor returns the profile that the narration and the results are taken to be for:
// the one that the scenario names, or else the default if that is played, or else the first.
func (s *Scenario) writtenFor(played []sim.Profile) sim.Profile {
	if p, named := s.Profile(); named || slices.Contains(played, p) {
		return p
	}
	return played[0]
}

func isComment(l script.Line) bool { return l.Step == nil && commentText(l) != "" }

func commentText(l script.Line) string {
	return strings.Join(strings.Fields(strings.TrimLeft(l.Text, "#")), " ")
}

// longestLine is in characters, and more than the editor takes in all.
const longestLine = 100_000

// passages lists the steps, each with its line, and the paragraphs that comments form between them.
func passages(lines []script.Line) iter.Seq2[scene.Line, script.Line] {
	return func(yield func(scene.Line, script.Line) bool) {
		var paragraph []string
		flush := func() bool {
			text := scene.Text(strings.Join(paragraph, " "), longestLine)
			paragraph = nil
			return text == "" || yield(scene.Line{Text: text, Note: true}, script.Line{})
		}
		for _, l := range lines {
			if isComment(l) {
				paragraph = append(paragraph, commentText(l))
				continue
			}
			if !flush() {
				return
			}
			text := scene.Text(strings.ReplaceAll(l.Text, "\t", " "), longestLine)
			if l.Step != nil && !yield(scene.Line{Number: l.Number, Text: text}, l) {
				return
			}
		}
		flush()
	}
}
