// Package script reads and writes the scenario format. It finds every mistake
// that can be found without a broker.
package script

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
)

// The limits of one scenario.
const (
	MaxText      = 64 << 20  // bytes of text
	MaxLines     = 4_000_000 // room for a million messages that each have a step and a result
	MaxMessages  = 2_000_000 // messages published
	MaxBodySize  = 64 << 20  // the size option; above the broker's own limit, so that its refusal can be shown
	MaxBodyBytes = 1 << 30   // all bodies together
)

// A Line is a comment, a blank, the name of a profile, a list of plugins, or a step with the results written under it.
type Line struct {
	Number  int
	Text    string            // trimmed; empty for a blank
	Step    *Step             // nil for the other kinds of line
	Profile *profile.Profile  // nil but for the line "profile NAME"
	Plugins []exchange.Plugin // nil but for the line "plugins NAME..."
	Results []string
}

// A Step is "[client:] verb word... key=value...", checked against its verb.
type Step struct {
	Client  string
	Verb    string
	Words   []string    // with ranges expanded
	Options field.Table // the verb's own options, each of the right type
	Table   field.Table // arguments, headers or a policy's definition; nil if there are none
}

// Option returns the step's option of that name, or fallback if it has none.
func Option[T any](s *Step, name string, fallback T) T {
	if value, ok := s.Options[name].(T); ok {
		return value
	}
	return fallback
}

// Load returns how many messages the step publishes, and the bytes in their bodies.
func (s *Step) Load() (messages int, bytes int64) {
	if s.Verb != "publish" && s.Verb != "republish" {
		return 0, 0
	}
	size := Option(s, "size", int64(0))
	for _, body := range s.Words[1:] {
		bytes += max(size, int64(len(body)))
	}
	return len(s.Words) - 1, bytes
}

// An Error is a mistake in a scenario. Line is 0 if it concerns the whole text.
type Error struct {
	Line  int
	Cause error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Cause.Error()
	}
	return fmt.Sprintf("line %d: %v", e.Line, e.Cause)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// Parse reads a scenario. Any error is an [*Error].
func Parse(data []byte) ([]Line, error) {
	if len(data) > MaxText {
		return nil, &Error{Cause: fmt.Errorf("larger than the limit of %d bytes", MaxText)}
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, &Error{Cause: err}
	}
	if strings.Count(text, "\n") > MaxLines {
		return nil, &Error{Cause: fmt.Errorf("longer than the limit of %d lines", MaxLines)}
	}
	p := parser{open: -1}
	number := 0
	for raw := range strings.Lines(strings.TrimRight(text, " \t\r\n")) {
		number++
		if err := p.line(Line{Number: number, Text: strings.TrimSpace(raw)}); err != nil {
			return nil, &Error{Line: number, Cause: err}
		}
	}
	return p.lines, nil
}

type parser struct {
	lines    []Line
	open     int // the index of the step that a result would belong to, or -1
	messages int
	bytes    int64
	pending  int64 // the bytes that ranges have expanded to in the step being read
}

func (p *parser) line(l Line) (err error) {
	switch {
	case l.Text == "":
	case l.Text[0] == '#':
		p.open = -1
	case l.Text[0] == '>':
		if p.open < 0 {
			return errors.New("a result line must follow its step, with no comment between them")
		}
		p.lines = p.lines[:p.open+1] // blanks between a step and its results are dropped
		p.lines[p.open].Results = append(p.lines[p.open].Results, strings.TrimSpace(l.Text[1:]))
		return nil
	case strings.HasPrefix(l.Text, profileWord) && strings.Fields(l.Text)[0] == profileWord:
		if l.Profile, err = p.profile(strings.Fields(l.Text)[1:]); err != nil {
			return err
		}
	case strings.HasPrefix(l.Text, pluginsWord) && strings.Fields(l.Text)[0] == pluginsWord:
		if l.Plugins, err = p.plugins(l.Text[len(pluginsWord):]); err != nil {
			return err
		}
	case !utf8.ValidString(l.Text):
		// Only steps are held to this: an error in a result may be cut inside a character.
		return errors.New(`the line is not UTF-8: save the file as UTF-8, or write a byte as "\xff"`)
	default:
		if l.Step, err = p.step(l.Text); err != nil {
			if d, found := DoubtOf(l.Text); found {
				return fmt.Errorf("%w (%s: %s)", err, d.Cause, d.Fix)
			}
			return err
		}
		messages, bytes := l.Step.Load()
		p.messages, p.bytes, p.pending = p.messages+messages, p.bytes+bytes, 0
		if err := p.checkRoom(0, 0); err != nil {
			return err
		}
		p.open = len(p.lines)
	}
	p.lines = append(p.lines, l)
	return nil
}

// checkRoom refuses more messages or bytes than the scenario has room left for.
func (p *parser) checkRoom(messages, bytes int64) error {
	if messages > int64(MaxMessages-p.messages) {
		return fmt.Errorf("a scenario may publish at most %d messages", MaxMessages)
	}
	if bytes > MaxBodyBytes-p.bytes {
		return fmt.Errorf("a scenario may publish at most %d bytes of bodies", MaxBodyBytes)
	}
	return nil
}

// Format writes lines as text that parses to the same steps and results.
func Format(lines []Line) string {
	var out strings.Builder
	for _, l := range lines {
		out.WriteString(l.Text + "\n")
		for _, result := range l.Results {
			out.WriteString("> " + result + "\n")
		}
	}
	return out.String()
}
