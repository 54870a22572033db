package gotest

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

// levelsBelow returns the parts of a -run flag that apply below a test. It returns none if all its subtests run.
func levelsBelow(flag, test string) (below []string) {
	own := strings.Split(test, "/")
	for _, alternative := range split(flag, '|') {
		levels := split(alternative, '/')
		if !matchAll(levels, own) {
			continue
		}
		rest := levels[min(len(own), len(levels)):]
		if strings.Join(rest, "") == "" {
			return nil
		}
		if below == nil {
			below = rest
		}
	}
	return below
}

func matchAll(levels, names []string) bool {
	for i := range min(len(levels), len(names)) {
		if matches, _ := regexp.MatchString(strings.ReplaceAll(levels[i], " ", "_"), names[i]); !matches { // go test has checked it
			return false
		}
	}
	return true
}

// split cuts a pattern as package testing does: not within brackets or parentheses, nor after a backslash.
func split(pattern string, at byte) (parts []string) {
	start, brackets, parentheses := 0, 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[':
			brackets++
		case c == ']':
			brackets = max(brackets-1, 0)
		case brackets > 0:
		case c == '(':
			parentheses++
		case c == ')':
			parentheses--
		case c == at && parentheses == 0:
			parts, start = append(parts, pattern[start:i]), i+1
		}
	}
	return append(parts, pattern[start:])
}

// example returns a text that the pattern matches.
func example(pattern string) string {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return pattern
	}
	return shortest(re.Simplify())
}

func shortest(re *syntax.Regexp) (text string) {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			if r := max(re.Rune[i], '0'); r <= re.Rune[i+1] {
				return string(r)
			}
		}
		return "-"
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "_"
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus:
		return shortest(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			text += shortest(sub)
		}
	}
	return text
}
