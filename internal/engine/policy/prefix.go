package policy

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

// prefixed rules out most names cheaply. Every policy meets every queue, and most patterns begin with ^ and a word.
type prefixed struct {
	prefix string
	re     *regexp.Regexp
}

func (p *prefixed) MatchString(name string) bool {
	return strings.HasPrefix(name, p.prefix) && p.re.MatchString(name)
}

func withPrefix(re *regexp.Regexp) matcher {
	tree, err := syntax.Parse(re.String(), syntax.Perl)
	if err != nil || tree.Op != syntax.OpConcat || len(tree.Sub) < 2 || tree.Sub[0].Op != syntax.OpBeginText {
		return re
	}
	word := tree.Sub[1]
	// U+FFFD also matches a byte that is not UTF-8.
	if word.Op != syntax.OpLiteral || word.Flags&syntax.FoldCase != 0 || strings.Contains(string(word.Rune), "\uFFFD") {
		return re
	}
	return &prefixed{string(word.Rune), re}
}
