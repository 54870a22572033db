// Package timeline writes the frames of a run as aligned text: the time, the
// step, what happened and why, and a picture of each queue that changed.
package timeline

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

const (
	timeWidth    = 8
	proseWidth   = 80
	mostResults  = 12 // lines of one step
	mostWarnings = 40
	mostQueues   = 20 // pictures of one step
)

// A style is the parameter of an ANSI escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

var toneStyles = map[scene.Tone]style{scene.Notable: yellow, scene.Loss: red}

// A Writer writes one timeline. It reports a failed write from [Writer.Flush].
type Writer struct {
	out      *bufio.Writer
	color    bool
	width    int
	started  bool
	pictures map[picture]string // as last drawn, without countdowns
}

type picture struct {
	run  *scene.Run
	node int
}

// New returns a writer that folds lines at width. If that is 0, it folds only prose.
func New(out io.Writer, color bool, width int) *Writer {
	return &Writer{out: bufio.NewWriter(out), color: color, width: width, pictures: map[picture]string{}}
}

// Flush writes out what is buffered.
func (w *Writer) Flush() error { return w.out.Flush() }

// Title writes a heading.
func (w *Writer) Title(title string) { w.paragraph(bold, title) }

// Note writes a paragraph of narration.
func (w *Writer) Note(text string) { w.paragraph(cyan, text) }

func (w *Writer) paragraph(s style, text string) {
	if w.started {
		fmt.Fprintln(w.out)
	}
	w.started = true
	for _, line := range fold(text, min(cmp.Or(w.width, proseWidth), proseWidth)) {
		fmt.Fprintln(w.out, w.paint(s, line))
	}
}

// Warnings writes a list of warnings, if there are any.
func (w *Writer) Warnings(warnings []string) {
	if len(warnings) == 0 {
		return
	}
	w.paragraph(bold, "Warnings")
	for _, warning := range scene.Abridge(warnings, mostWarnings) {
		w.line("", "", yellow, warning)
	}
}

// Step writes a step that is about to be played.
func (w *Writer) Step(time int64, text string) {
	w.started = true
	w.line(scene.Duration(time), "", bold, text)
}

// An Outcome is what one step did in one run.
type Outcome struct {
	Run   *scene.Run
	Frame scene.Frame
	Began int64
}

// Outcome writes what a step did. Of the others, which are the same step in
// other profiles, it writes the results and the pictures that differ.
func (w *Writer) Outcome(o Outcome, others ...Outcome) {
	shown := o.Began
	when := func(time int64) string { // only when it has moved
		if time == shown {
			return ""
		}
		shown = time
		return scene.Duration(time)
	}
	for _, e := range o.Frame.Events {
		if e.Tone == scene.Routine {
			continue
		}
		w.line(when(e.Time), "  ", toneStyles[e.Tone], e.Text)
		if e.More != "" {
			w.line("", "  ", toneStyles[e.Tone], e.More)
		}
	}
	w.results(o.Frame.Results, "")
	var variants []variant[[]string]
	for _, other := range others {
		if !slices.Equal(other.Frame.Results, o.Frame.Results) {
			variants = addVariant(variants, other.Frame.Results, other.Run, slices.Equal)
		}
	}
	for _, v := range variants {
		w.results(v.shown, v.suffix())
	}
	w.queues(o, others, when)
}

// A variant is what some other profiles agree on.
type variant[T any] struct {
	shown    T
	profiles []string
}

func addVariant[T any](list []variant[T], shown T, run *scene.Run, equal func(a, b T) bool) []variant[T] {
	i := slices.IndexFunc(list, func(v variant[T]) bool { return equal(v.shown, shown) })
	if i < 0 {
		return append(list, variant[T]{shown, []string{run.Profile}})
	}
	list[i].profiles = append(list[i].profiles, run.Profile)
	return list
}

func (v variant[T]) suffix() string {
	if len(v.profiles) == 1 {
		return "  (in profile " + v.profiles[0] + ")"
	}
	return "  (in profiles " + strings.Join(v.profiles, ", ") + ")"
}

func (w *Writer) results(results []string, suffix string) {
	if len(results) == 0 && suffix != "" {
		results = []string{"nothing"}
	}
	for _, result := range scene.Abridge(results, mostResults) {
		s := green
		if strings.HasPrefix(result, "error ") {
			s = red
		}
		w.line("", "  > ", s, result+suffix)
	}
}

// line writes text in the column to the right of the time, folded under itself.
func (w *Writer) line(time, prefix string, s style, text string) {
	lines := []string{text}
	if w.width > 0 {
		lines = fold(text, max(w.width-timeWidth-len(prefix)-6, 20))
	}
	for _, line := range lines {
		fmt.Fprintf(w.out, "%s  %s\n", w.time(time), w.paint(s, prefix+line))
		time, prefix = "", strings.Repeat(" ", max(len(prefix), 4))
	}
}

func (w *Writer) time(time string) string {
	return strings.Repeat(" ", max(timeWidth-len(time), 0)) + w.paint(dim, time)
}

func (w *Writer) paint(s style, text string) string {
	if !w.color || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// fold breaks text at spaces into lines of at most width columns. A longer word stays whole.
func fold(text string, width int) []string {
	var lines []string
	start, used, end := 0, 0, 0
	for word := range strings.SplitSeq(text, " ") {
		columns := uniseg.StringWidth(word)
		if used > 0 && used+columns > width {
			lines = append(lines, text[start:end-1])
			start, used = end, 0
		}
		used += columns + 1
		end += len(word) + 1
	}
	return append(lines, text[start:])
}
