package policy

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

const (
	// MaxPattern is the length in bytes of the longest pattern.
	MaxPattern = 4096
	// maxLookaroundProgram bounds the compiled size of a pattern with lookaround.
	maxLookaroundProgram = 10_000
)

// ErrNotSimulated is the error of a pattern that RabbitMQ takes.
var ErrNotSimulated = errors.New("backreferences, atomic groups and possessive repeats are not simulated")

// A matcher finds a pattern anywhere in a name.
type matcher interface{ MatchString(name string) bool }

// compile takes Go's syntax, which is Perl's for the most part, and lookaround.
// Neither kind of matcher backtracks, so no pattern can make a match run away.
// A backtracking library could be stopped only by a wall-clock time-out on a
// background goroutine, which would break determinism and testing/synctest.
func compile(pattern string) (matcher, error) {
	if len(pattern) > MaxPattern {
		return nil, fmt.Errorf("the pattern is longer than %d bytes", MaxPattern)
	}
	if re, err := regexp.Compile(pattern); err == nil {
		return withPrefix(re), nil
	}
	m, err := compileLookaround(pattern)
	if err != nil {
		if _, err := syntax.Parse(perlOnly.ReplaceAllString(pattern, "${1}${2}"), syntax.Perl); err == nil || backreference.MatchString(pattern) {
			return nil, fmt.Errorf("pattern %q: %w", pattern, ErrNotSimulated)
		}
		return nil, fmt.Errorf("pattern %q: %w", pattern, err)
	}
	return m, nil
}

var (
	perlOnly      = regexp.MustCompile(`(\()\?>|([*+?}])\+`)
	backreference = regexp.MustCompile(`\\[1-9kg]`)
	// tokens skips escapes and character classes, in which "(?!" opens nothing.
	tokens = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?<?[=!]`)
)

// A lookaround pattern is a set of ordinary programs. Each assertion is an empty
// capture in its parent's program that stands for a program of its own.
type lookaround struct {
	program        *syntax.Prog
	behind, negate bool
	inner          map[uint32]*lookaround // by the capture's opening instruction's argument
}

const marker = "rabbitsim_look_"

// parseMarked parses each assertion as a capture, named by marker and its index in openers.
func parseMarked(pattern string) (tree *syntax.Regexp, openers []string, err error) {
	named := tokens.ReplaceAllStringFunc(pattern, func(token string) string {
		if token[0] != '(' {
			return token
		}
		openers = append(openers, token)
		return "(?P<" + marker + strconv.Itoa(len(openers)-1) + ">"
	})
	tree, err = syntax.Parse(named, syntax.Perl)
	return tree, openers, err
}

func compileLookaround(pattern string) (*lookaround, error) {
	tree, openers, err := parseMarked(pattern)
	if err != nil {
		return nil, err
	}
	c := lookaroundCompiler{openers: openers}
	m := c.compile(tree, "(?=")
	if c.size > maxLookaroundProgram {
		return nil, fmt.Errorf("with lookaround it may compile to at most %d instructions", maxLookaroundProgram)
	}
	return m, nil
}

type lookaroundCompiler struct {
	openers []string
	size    int
}

func (c *lookaroundCompiler) compile(tree *syntax.Regexp, opener string) *lookaround {
	l := &lookaround{behind: opener[2] == '<', negate: strings.HasSuffix(opener, "!"), inner: map[uint32]*lookaround{}}
	c.extract(tree, l)
	l.program, _ = syntax.Compile(tree.Simplify()) // it cannot fail
	c.size += len(l.program.Inst)
	return l
}

func (c *lookaroundCompiler) extract(tree *syntax.Regexp, parent *lookaround) {
	number, isMarker := strings.CutPrefix(tree.Name, marker)
	if i, err := strconv.Atoi(number); isMarker && err == nil && i < len(c.openers) {
		parent.inner[uint32(2*tree.Cap)] = c.compile(tree.Sub[0], c.openers[i])
		tree.Sub = []*syntax.Regexp{{Op: syntax.OpEmptyMatch}}
		return
	}
	for _, sub := range tree.Sub {
		c.extract(sub, parent)
	}
}

func (l *lookaround) MatchString(name string) bool {
	text := []rune(name)
	s := l.search(text)
	for at := range len(text) + 1 {
		if s.run(at) {
			return true
		}
	}
	return false
}

// holds returns, for each position, whether the assertion is true there.
func (l *lookaround) holds(text []rune) []bool {
	s, result := l.search(text), make([]bool, len(text)+1)
	for at := range result {
		if s.run(at) && !l.behind {
			result[at] = true
			clear(s.seen) // only a failed search proves its states useless
		}
	}
	for at := range result {
		result[at] = (result[at] || l.behind && s.ends[at]) != l.negate
	}
	return result
}

// A search visits each pair of instruction and position once.
type search struct {
	*lookaround
	text       []rune
	assertions map[uint32][]bool
	seen, ends []bool
}

func (l *lookaround) search(text []rune) *search {
	s := &search{l, text, map[uint32][]bool{}, make([]bool, len(l.program.Inst)*(len(text)+1)), make([]bool, len(text)+1)}
	for capture, inner := range l.inner {
		s.assertions[capture] = inner.holds(text)
	}
	return s
}

// run reports whether the program matches from a position. For a lookbehind it
// goes on, to mark every position at which a match ends.
func (s *search) run(from int) bool {
	type state struct {
		pc uint32
		at int
	}
	for todo := []state{{uint32(s.program.Start), from}}; len(todo) > 0; {
		pc, at := todo[len(todo)-1].pc, todo[len(todo)-1].at
		todo = todo[:len(todo)-1]
		seen := &s.seen[int(pc)*(len(s.text)+1)+at]
		if *seen {
			continue
		}
		*seen = true
		inst, passes := &s.program.Inst[pc], true
		switch inst.Op {
		case syntax.InstMatch:
			s.ends[at] = true
			if !s.behind {
				return true
			}
			passes = false
		case syntax.InstFail:
			passes = false
		case syntax.InstNop:
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, state{inst.Arg, at})
		case syntax.InstCapture:
			holds, isAssertion := s.assertions[inst.Arg]
			passes = !isAssertion || holds[at]
		case syntax.InstEmptyWidth:
			passes = inst.MatchEmptyWidth(s.runeAt(at-1), s.runeAt(at))
		default:
			passes = at < len(s.text) && inst.MatchRune(s.text[at])
			at++
		}
		if passes {
			todo = append(todo, state{inst.Out, at})
		}
	}
	return false
}

func (s *search) runeAt(i int) rune {
	if i < 0 || i >= len(s.text) {
		return -1
	}
	return s.text[i]
}
