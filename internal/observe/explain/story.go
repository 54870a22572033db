package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// A Story is what happened to one message, in words.
type Story struct {
	// Label names the message, and Origin its publish. CopyOf is the Origin of the message that it seems to copy, or "".
	Label, Origin, CopyOf string
	// Partial says that the beginning is missing.
	Partial bool
	// Texts and Times have an entry for each step.
	Texts []string
	Times []time.Duration
}

// Tell returns the story of a message in a ledger.
func Tell(m *ledger.Message) Story {
	s := Story{Label: Label(m.Msg), Origin: Publish(m.Msg.Number), Partial: m.Partial}
	if m.CopyOf != nil {
		s.CopyOf = Publish(m.CopyOf.Msg.Number)
	}
	for i := range m.Steps {
		s.Texts, s.Times = append(s.Texts, Step(&m.Steps[i])), append(s.Times, m.Steps[i].At)
	}
	return s
}

// TellByPoints is Tell with the names that faults give to messages and their publishes.
func TellByPoints(m *ledger.Message) Story {
	s := Tell(m)
	s.Label, s.Origin = Brief(m.Msg), origin(m)
	if m.CopyOf != nil {
		s.CopyOf = origin(m.CopyOf)
	}
	for i := range s.Times {
		s.Times[i] = s.Times[i].Truncate(time.Microsecond)
	}
	return s
}

// Publish names a publish by the broker's number for it.
func Publish(number uint64) string { return fmt.Sprint("publish ", number) }

func origin(m *ledger.Message) string {
	if m.Point == nil {
		return "the test's own publish"
	}
	return m.Point.Title()
}

// Brief prefers a short body to the message's id, which is often random.
func Brief(m *message.Message) string {
	if len(m.Body) > 0 && len(m.Body) <= 40 && utf8.Valid(m.Body) {
		return strconv.Quote(string(m.Body))
	}
	return Label(m)
}

// Point writes a point for people: publish 2 to orders ("order-2").
func Point(p *point.Point) string {
	switch {
	case p.Msg != nil:
		return p.Title() + " (" + Brief(p.Msg) + ")"
	case p.Key != "":
		return fmt.Sprintf("%s (%.40q)", p.Title(), p.Key)
	}
	return p.Title()
}

// Step is Event for a step of a ledger's.
func Step(s *ledger.Step) string {
	switch p := s.Dropped; {
	case p == nil:
		return Event(&s.Event)
	case p.Name == point.Publish:
		return "written for " + address(p.Msg) + ", and thrown away before the broker had it"
	case p.FromClient:
		return p.Title() + " never reached the broker"
	default:
		return p.Title() + " never reached the client"
	}
}

// Lines returns the story with what repeats itself written once.
func (s Story) Lines() []Line {
	return Fold(s.Texts, func(i int) time.Duration { return s.Times[i] })
}

// String returns a heading, and then all the lines.
func (s Story) String() string { return s.Abridged(len(s.Texts)) }

// Abridged is String with at most so many lines, from the beginning and the end.
func (s Story) Abridged(most int) string {
	var out strings.Builder
	fmt.Fprintf(&out, "message %s (%s):\n", s.Label, s.Origin)
	if s.Partial {
		out.WriteString("  (earlier events dropped)\n")
	}
	if s.CopyOf != "" {
		fmt.Fprintf(&out, "  (probably a copy of %s, which a consumer held at the time)\n", s.CopyOf)
	}
	lines := s.Lines()
	if hidden := len(lines) - most; hidden > 0 {
		lines = slices.Replace(lines, most/2, most/2+hidden, Line{Text: fmt.Sprintf("(%d more)", hidden), Times: hidden})
	}
	for _, line := range lines {
		if line.Times == 0 {
			fmt.Fprintf(&out, "  %v", s.Times[line.Event])
		}
		fmt.Fprintf(&out, "  %s\n", line.Text)
	}
	return out.String()
}
