package timeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

const (
	mostChips   = 8
	longestName = 24 // that others are padded to
)

type row struct{ name, picture string }

// queues writes a picture of each queue that looks different from when it was last drawn.
func (w *Writer) queues(o Outcome, others []Outcome, when func(int64) string) {
	var rows []row
	for _, s := range o.Frame.States {
		if w.changed(o.Run, s) {
			rows = append(rows, row{o.Run.Nodes[s.Node].Name, draw(o.Run, s, o.Frame.Time)})
		}
	}
	own := slices.Clone(rows)
	var variants []variant[row]
	for _, other := range others {
		for _, s := range other.Frame.States {
			r := row{other.Run.Nodes[s.Node].Name, draw(other.Run, s, other.Frame.Time)}
			if s.Gone || slices.Contains(own, r) {
				w.changed(other.Run, s)
			} else if w.changed(other.Run, s) || slices.ContainsFunc(own, func(o row) bool { return o.name == r.name }) {
				variants = addVariant(variants, r, other.Run, func(a, b row) bool { return a == b })
			}
		}
	}
	for _, v := range variants {
		rows = append(rows, row{v.shown.name, v.shown.picture + v.suffix()})
	}

	shown := rows[:min(len(rows), mostQueues)]
	width := 0
	for _, r := range shown {
		width = max(width, min(uniseg.StringWidth(r.name), longestName))
	}
	for _, r := range shown {
		padding := strings.Repeat(" ", max(width-uniseg.StringWidth(r.name), 0))
		fmt.Fprintf(w.out, "%s    %s%s %s\n", w.time(when(o.Frame.Time)), w.paint(bold, r.name), padding, r.picture)
	}
	if more := len(rows) - len(shown); more > 0 {
		w.line("", "  ", dim, fmt.Sprintf("… and %s more queues changed", scene.Count(more)))
	}
}

// changed notes a queue's state, and reports whether it is worth a picture. A
// deleted queue is not, nor is a new one with nothing to show: an event or the step has said it all.
func (w *Writer) changed(run *scene.Run, s scene.State) bool {
	key := picture{run, s.Node}
	if kind := run.Nodes[s.Node].Kind; kind != scene.Queue && kind != scene.Held || s.Gone {
		delete(w.pictures, key)
		return false
	}
	last, known := w.pictures[key]
	w.pictures[key] = draw(run, s, 0)
	return w.pictures[key] != last && (known || s.Count+s.Unacked+s.Held+s.Delayed > 0 || s.ExpiresAt != nil)
}

// draw writes a queue with its head at the left, as in `[a b _] 2/3`.
func draw(run *scene.Run, s scene.State, now int64) string {
	head, tail := slices.Concat(s.Head, s.Tail), []scene.Chip(nil)
	if s.Count > min(len(head), mostChips) {
		if tail = s.Tail; len(head) == s.Count {
			tail = head
		}
		head, tail = s.Head[:min(len(s.Head), 3)], tail[max(len(tail)-2, 0):]
	}
	words := chips(run, head, now)
	if hidden := s.Count - len(head) - len(tail); hidden > 0 {
		words = append(words, "…"+scene.Count(hidden)+" more…")
	}
	words = append(words, chips(run, tail, now)...)
	if s.MaxCount != nil && *s.MaxCount <= mostChips {
		words = append(words, slices.Repeat([]string{"_"}, max(int(*s.MaxCount)-s.Count, 0))...)
	}
	return "[" + strings.Join(words, " ") + "] " + strings.Join(figures(s, now), ", ")
}

func chips(run *scene.Run, list []scene.Chip, now int64) (words []string) {
	for i, c := range list {
		if i > 0 && c.Segment != list[i-1].Segment {
			words = append(words, "|")
		}
		m := run.Messages[c.Message]
		word := m.Label
		if word == "" || word == "_" || word == "|" || strings.Contains(word, " ") {
			word = `"` + word + `"`
		}
		var marks []string
		if c.Offset != nil {
			marks = append(marks, fmt.Sprintf("#%d", *c.Offset))
		}
		if m.Priority > 0 {
			marks = append(marks, fmt.Sprintf("p%d", m.Priority))
		}
		if c.Due != nil && *c.Due < now {
			marks = append(marks, "overdue")
		} else if c.Due != nil {
			marks = append(marks, scene.Duration(*c.Due-now))
		}
		if len(marks) > 0 {
			word += "(" + strings.Join(marks, ",") + ")"
		}
		words = append(words, word)
	}
	return words
}

func figures(s scene.State, now int64) []string {
	all := []string{scene.Count(s.Count)}
	if s.MaxCount != nil {
		all[0] += "/" + scene.Count(*s.MaxCount)
	}
	if s.MaxBytes != nil {
		all = append(all, scene.Count(s.Bytes)+"/"+scene.Count(*s.MaxBytes)+" bytes")
	}
	if s.Unacked > 0 {
		all = append(all, scene.Count(s.Unacked)+" unacked")
	}
	if s.Held > 0 {
		all = append(all, scene.Count(s.Held)+" held for a retry")
	}
	if s.Delayed > 0 {
		all = append(all, scene.Count(s.Delayed)+" delayed")
	}
	if s.ExpiresAt != nil {
		all = append(all, "deleted in "+scene.Duration(*s.ExpiresAt-now)+" if unused")
	}
	return all
}
