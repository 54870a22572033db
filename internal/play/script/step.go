package script

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/text/spell"
)

func (p *parser) step(text string) (*Step, error) {
	token, text, err := nextToken(text)
	s := &Step{}
	if client, ok := strings.CutSuffix(token, ":"); ok {
		s.Client = client
		token, text, err = nextToken(text)
	}
	if err != nil {
		return nil, err
	}
	v, ok := verbsByName[token]
	if !ok {
		return nil, unknownVerb(token)
	}
	s.Verb = token
	for text != "" {
		if token, text, err = nextToken(text); err != nil {
			return nil, err
		}
		if word, ok := unquote(token); ok {
			s.Words = append(s.Words, word)
		} else if key, value, ok := cutQuotedKey(token); ok {
			err = v.setArgument(s, key, value)
		} else if key, value, ok := strings.Cut(token, "="); ok {
			err = v.setOption(s, key, value)
		} else {
			s.Words, err = p.expand(s.Words, token)
		}
		if err == nil {
			err = p.checkRoom(int64(len(s.Words)-len(v.words)), 0)
		}
		if err != nil {
			return nil, err
		}
	}
	if _, err := field.CopyTable(s.Table); err != nil {
		return nil, err
	}
	return s, v.checkWords(s)
}

func unknownVerb(word string) error {
	if word == "" {
		return errors.New("a verb must follow the client's name")
	}
	if client, verb, ok := strings.Cut(word, ":"); ok && verb != "" {
		return fmt.Errorf("unknown verb %s; a client's name needs a space after it, as in %s", brief(word), brief(client+": "+verb))
	}
	nearest := spell.Meant(word, Verbs())
	if nearest == "" {
		return fmt.Errorf("unknown verb %s; the verbs are %s", brief(word), strings.Join(Verbs(), ", "))
	}
	return fmt.Errorf("unknown verb %s; did you mean %q?", brief(word), nearest)
}

const blanks = " \t\f\r"

// nextToken cuts text at its first blank outside double quotes.
func nextToken(text string) (token, rest string, err error) {
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			n := quotedLength(text[i:])
			if n < 0 {
				return "", "", fmt.Errorf("the quote in %s is not closed", brief(text))
			}
			i += n - 1
		} else if strings.IndexByte(blanks, text[i]) >= 0 {
			return text[:i], strings.TrimLeft(text[i:], blanks), nil
		}
	}
	return text, "", nil
}

// quotedLength measures the quoted string that text starts with, or is -1 if that has no end.
func quotedLength(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return -1
}

func unquote(text string) (string, bool) {
	s, err := strconv.Unquote(text)
	return s, err == nil
}

// cutQuotedKey takes apart a token such as "a key"=value.
func cutQuotedKey(token string) (key, value string, found bool) {
	if !strings.HasPrefix(token, `"`) {
		return "", "", false
	}
	key, value, found = cutOutside(token, '=')
	key, quoted := unquote(key)
	return key, value, found && quoted
}

// checkBare refuses the unquoted text that can only be quoting gone wrong.
func checkBare(text string) error {
	switch {
	case strings.HasPrefix(text, `"`) && quotedLength(text) == len(text):
		return fmt.Errorf(`%s has an invalid escape; write a backslash as \\`, brief(text))
	case strings.HasPrefix(text, "“"):
		return fmt.Errorf(`%s starts with a typographic quote; strings take straight ones (")`, brief(text))
	}
	return nil
}

var rangePattern = regexp.MustCompile(`^(.*)\{(\d+)\.\.(\d+)\}$`)

// expand appends the words that an unquoted token stands for.
func (p *parser) expand(words []string, token string) ([]string, error) {
	var m []string
	if strings.HasSuffix(token, "}") {
		m = rangePattern.FindStringSubmatch(token)
	}
	if m == nil {
		return append(words, token), checkBare(token)
	}
	// A number too large to parse comes back as the largest, which has no room either.
	from, _ := strconv.ParseInt(m[2], 10, 63)
	to, err := strconv.ParseInt(m[3], 10, 63)
	if to < from {
		return nil, fmt.Errorf("the range %s counts down", brief(token))
	}
	count := min(to-from+1, MaxMessages+1)
	bytes := count * int64(len(m[1]))
	if err := p.checkRoom(count, p.pending+bytes); err != nil {
		return nil, fmt.Errorf("%s: %w", brief(token), err)
	}
	if err != nil {
		return nil, fmt.Errorf("the numbers in the range %s are too large", brief(token))
	}
	p.pending += bytes
	for n := from; n <= to; n++ {
		words = append(words, m[1]+strconv.FormatInt(n, 10))
	}
	return words, nil
}

// brief quotes the start of a user's text for an error message.
func brief(text string) string {
	const longest = 60
	if len(text) > longest {
		return strconv.Quote(strings.ToValidUTF8(text[:longest], "")) + "..."
	}
	return strconv.Quote(text)
}

// SameResult reports whether two result lines differ at most in their blanks outside quotes.
func SameResult(a, b string) bool {
	for a != b {
		x, restA, errA := nextToken(a)
		y, restB, errB := nextToken(b)
		if x != y || errA != nil || errB != nil {
			return false
		}
		a, b = restA, restB
	}
	return true
}
