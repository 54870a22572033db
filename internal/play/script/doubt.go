package script

import (
	"fmt"
	"strings"
	"unicode"
)

// A Doubt is something in a step's text that probably does not mean what it looks like.
type Doubt struct{ Cause, Fix string }

// DoubtOf returns the first doubt about the text of a step, if it has one.
func DoubtOf(text string) (d Doubt, found bool) {
	publishes := false
	for n := 0; text != ""; n++ {
		token, rest, err := nextToken(text)
		if err != nil {
			break
		}
		if r := oddSpace(token); r != 0 {
			return Doubt{fmt.Sprintf("%s has the space %U, which does not part words", brief(token), r), "write an ordinary space, or quote the word"}, true
		}
		if publishes && rest != "" && opensJSON(token) && strings.ContainsAny(rest, "}]") {
			return Doubt{fmt.Sprintf("%s looks like JSON, but each space in it starts another message", brief(text)), `quote the body, as in "{\"id\": 1}", or leave out the spaces`}, true
		}
		publishes, text = publishes || n < 2 && token == "publish", rest
	}
	return Doubt{}, false
}

// oddSpace returns a space outside quotes that is not ASCII, or 0.
func oddSpace(token string) rune {
	end := 0 // of the latest quoted string
	for i, r := range token {
		switch {
		case i < end:
		case r == '"':
			end = i + quotedLength(token[i:])
		case r > unicode.MaxASCII && unicode.IsSpace(r):
			return r
		}
	}
	return 0
}

// opensJSON reports whether a token begins an object or an array, and does not end it.
func opensJSON(token string) bool {
	token = strings.TrimPrefix(token, "'")
	opened, closed := strings.Count(token, "{")+strings.Count(token, "["), strings.Count(token, "}")+strings.Count(token, "]")
	return strings.IndexAny(token, "{[") == 0 && opened > closed
}
