package scenario

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/show/camera"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
	"github.com/rabbitsim/rabbitsim/sim"
)

// The limits of a page that can be checked before playing.
const (
	pageMessages  = 10_000
	pageBodyBytes = 64 << 20
)

const (
	stepFrames = 12 // operations of one step that are shown one by one
	bulkFrames = 3  // the same, for a step that publishes more than stepFrames
	pageResult = 24 // lines of one step
)

// WritePage plays the scenario on b and writes one HTML file that shows it step by
// step, and works offline. The same scenario on a new broker gives the same bytes.
//
// The scenario is also played on the others, which are meant to have other
// profiles, and the page can switch to each that behaves differently. All
// clients are disconnected at the end.
//
// A scenario that is too large for a page is refused with an [*Error], and
// nothing is written. docs/reference/limits.md in the repository gives the limits.
func (s *Scenario) WritePage(ctx context.Context, w io.Writer, b *sim.Broker, others ...*sim.Broker) error {
	if err := s.checkPageSize(); err != nil {
		return err
	}
	title, lines := splitTitle(s.lines)
	show := scene.Show{Title: title, Script: []scene.Line{}}
	if title == "" {
		show.Title = scene.Text(filepath.Base(s.name), scene.LongestText)
	}
	var source []script.Line
	for shown, l := range passages(lines) {
		// A paragraph that opens the scenario introduces it, unless it is that of the first step.
		if len(source) == 1 && show.Script[0].Note && shown.Note && show.Intro == "" {
			show.Intro, show.Script, source = show.Script[0].Text, nil, nil
		}
		show.Script, source = append(show.Script, shown), append(source, l)
	}
	for _, l := range s.lines {
		if l.Profile != nil || l.Plugins != nil {
			show.Setup = append(show.Setup, scene.Line{Number: l.Number, Text: scene.Text(l.Text, longestLine)})
		}
	}
	var played []sim.Profile
	runOf := map[sim.Profile]int{}
	for _, b := range slices.Concat([]*sim.Broker{b}, others) {
		run, err := s.film(ctx, b, source)
		if err != nil {
			return err
		}
		played, runOf[b.Profile()] = append(played, b.Profile()), addRun(&show, run)
	}
	s.markOtherProfiles(show.Runs, played, runOf)
	return page.Write(w, show)
}

// addRun returns the index of the run in the show. Runs that look alike share one.
func addRun(show *scene.Show, run *scene.Run) int {
	i := slices.IndexFunc(show.Runs, func(r scene.Run) bool { return slices.EqualFunc(run.Frames, r.Frames, lookAlike) })
	if i < 0 {
		show.Runs = append(show.Runs, *run)
		return len(show.Runs) - 1
	}
	if i > 0 { // the first goes by the name that was chosen
		show.Runs[i].Profile += ", " + run.Profile
	}
	return i
}

// lookAlike reports whether two frames differ at most in defaults that the drawing does not show.
func lookAlike(a, b scene.Frame) bool {
	drawn := func(f scene.Frame) scene.Frame {
		f.States = slices.Clone(f.States)
		for i, s := range f.States {
			f.States[i].Settings = nil
			for _, setting := range s.Settings {
				if !setting.Minor || setting.Source != string(queue.FromDefault) {
					f.States[i].Settings = append(f.States[i].Settings, setting)
				}
			}
		}
		return f
	}
	return reflect.DeepEqual(drawn(a), drawn(b))
}

func (s *Scenario) checkPageSize() error {
	steps, messages, bytes := 0, 0, int64(0)
	for _, l := range s.lines {
		if l.Step == nil {
			continue
		}
		count, size := l.Step.Load()
		steps, messages, bytes = steps+1, messages+count, bytes+size
		var limit string
		switch {
		case steps > camera.MaxSteps:
			limit = scene.Count(camera.MaxSteps) + " steps"
		case messages > pageMessages:
			limit = scene.Count(pageMessages) + " published messages"
		case bytes > pageBodyBytes:
			limit = fmt.Sprintf("%d MiB of bodies", pageBodyBytes>>20)
		default:
			continue
		}
		return &Error{File: s.name, Line: l.Number, Err: camera.TooMuch(limit)}
	}
	return nil
}

// film plays the source of a page's script, in which a note is a line with no step.
func (s *Scenario) film(ctx context.Context, b *sim.Broker, source []script.Line) (*scene.Run, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t := take{NewPlayer(b), camera.Film(b, b.Profile().String(), cancel)}
	defer t.close()
	run, warnings := t.camera.Run(), warningLog{broker: b, source: source}
	warnings.read(-1)

	for i, l := range source {
		if l.Step == nil {
			if i+1 == len(source) || source[i+1].Step == nil { // no step will show this note
				t.camera.Begin(i, 0)
				t.camera.End(nil)
			}
			continue
		}
		frames := stepFrames
		if messages, _ := l.Step.Load(); messages > stepFrames {
			frames = bulkFrames
		}
		t.camera.Begin(i, frames)
		results, err := t.player.Play(ctx, s.step(l))
		if err != nil {
			return nil, err
		}
		t.camera.End(scene.Abridge(results, pageResult))
		if ctx.Err() != nil {
			return nil, &Error{File: s.name, Line: l.Number, Err: context.Cause(ctx)}
		}
		run.Remarks = append(run.Remarks, mismatch(i, l.Results, results)...)
		warnings.read(i)
	}
	run.Remarks = append(run.Remarks, warnings.remarks()...)
	return run, nil
}
