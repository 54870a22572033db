package scenario

import (
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
	"github.com/rabbitsim/rabbitsim/sim"
)

// watchedLines is the longest script whose warnings are read after every step, as that inspects the whole topology.
const watchedLines = 200

// A warningLog finds the step from which each of a broker's warnings has stood.
type warningLog struct {
	broker *sim.Broker
	source []script.Line
	since  map[sim.Warning]int
	list   []sim.Warning
}

// read follows the line at that index of the source, or is given -1 before the first.
func (w *warningLog) read(index int) {
	long := len(w.source) > watchedLines
	if long && index >= 0 && index < len(w.source)-1 {
		return
	}
	since := map[sim.Warning]int{}
	w.list = w.broker.Warnings()
	for _, warning := range w.list {
		line, stood := w.since[warning]
		if !stood {
			line = index
			if long && index >= 0 {
				line = w.declaration(warning.Queue)
			}
		}
		since[warning] = line
	}
	w.since = since
}

// declaration returns the index of the step that declares a queue, or -1.
func (w *warningLog) declaration(queue string) int {
	return slices.IndexFunc(w.source, func(l script.Line) bool {
		return l.Step != nil && l.Step.Verb == "queue" && l.Step.Words[0] == queue
	})
}

// remarks returns the warnings that stand at the end, as the terminal does: one
// that a later step has put right was no mistake.
func (w *warningLog) remarks() (remarks []scene.Remark) {
	const most = 100
	w.read(len(w.source) - 1)
	for _, warning := range w.list[:min(len(w.list), most)] {
		remarks = append(remarks, scene.Remark{Line: w.since[warning], Kind: scene.Warning, Text: scene.Text(warning.String(), 4*scene.LongestText)})
	}
	if more := len(w.list) - most; more > 0 {
		remarks = append(remarks, scene.Remark{Line: -1, Kind: scene.Warning, Text: scene.Count(more) + " more are not shown."})
	}
	return remarks
}

// markOtherProfiles tells the runs that differ from the one that the scenario is written for. They are not wrong to give other results.
func (s *Scenario) markOtherProfiles(runs []scene.Run, played []sim.Profile, runOf map[sim.Profile]int) {
	own := s.writtenFor(played)
	home, shown := runOf[own]
	if _, named := s.Profile(); !named && slices.ContainsFunc(runs[home].Remarks, isMismatch) {
		own, home = played[0], 0 // the results are not the default's, so they are held against the chosen profile
	}
	for i := range runs {
		if shown && i == home {
			continue
		}
		run := &runs[i]
		run.WrittenFor = own.String()
		if shown { // the page compares the runs itself
			run.Remarks = slices.DeleteFunc(run.Remarks, isMismatch)
		}
		for j, r := range run.Remarks {
			if isMismatch(r) {
				run.Remarks[j].Kind, run.Remarks[j].Text = scene.Written, "for profile "+run.WrittenFor+", "+r.Text
			}
		}
	}
}

func isMismatch(r scene.Remark) bool { return r.Kind == scene.Mismatch }

// mismatch returns a remark if results are written under a step, and are not those that it gave.
func mismatch(index int, written, got []string) []scene.Remark {
	if len(written) == 0 || slices.EqualFunc(got, written, script.SameResult) {
		return nil
	}
	text := strings.Join(scene.Abridge(written, pageResult), ", ")
	return []scene.Remark{{Line: index, Kind: scene.Mismatch, Text: scene.Text(text, 4*scene.LongestText)}}
}
