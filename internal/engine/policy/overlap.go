package policy

import (
	"regexp/syntax"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// Example returns a short name that the pattern is likely to match. It takes no
// account of lookaround, so the caller must try it.
func (p *Policy) Example() string {
	tree, _, err := parseMarked(p.Pattern)
	if err != nil {
		return ""
	}
	return string(appendExample(nil, tree))
}

func appendExample(name []rune, tree *syntax.Regexp) []rune {
	switch {
	case len(name) > field.MaxShortString, strings.HasPrefix(tree.Name, marker), tree.Op == syntax.OpStar, tree.Op == syntax.OpQuest:
	case tree.Op == syntax.OpLiteral:
		return append(name, tree.Rune...)
	case tree.Op == syntax.OpCharClass && len(tree.Rune) > 0:
		return append(name, min(max(tree.Rune[0], 'a'), tree.Rune[len(tree.Rune)-1]))
	case tree.Op == syntax.OpAnyChar, tree.Op == syntax.OpAnyCharNotNL:
		return append(name, '.')
	case tree.Op == syntax.OpAlternate:
		return appendExample(name, tree.Sub[0])
	case tree.Op == syntax.OpRepeat:
		for range tree.Min {
			name = appendExample(name, tree.Sub[0])
		}
	default:
		for _, sub := range tree.Sub {
			name = appendExample(name, sub)
		}
	}
	return name
}

// Unanchored reports whether the pattern says in so many words that it is meant for
// the middle of a name. Most that lack a "^" are meant as prefixes all the same.
func (p *Policy) Unanchored() bool {
	return strings.HasPrefix(strings.TrimPrefix(p.Pattern, "^"), ".*")
}
