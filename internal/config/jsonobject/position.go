package jsonobject

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
)

// A Position is a line and a column in characters, both from 1.
type Position struct{ Line, Column int }

// Positions returns where the entries of each list at the top of a document begin. Parse must have taken the document.
func Positions(data []byte) map[string][]Position {
	text, _ := textfile.Decode(data)
	lists, at, offset := map[string][]Position{}, Position{1, 1}, 0
	top := json.NewDecoder(strings.NewReader(text))
	_, err := top.Token()
	for err == nil && top.More() {
		token, _ := top.Token()
		key, _ := token.(string)
		var skipped json.RawMessage
		if !strings.HasPrefix(strings.TrimLeft(text[top.InputOffset():], space+":"), "[") {
			err = top.Decode(&skipped)
			continue
		}
		lists[key] = nil // of two with one name, the last counts
		for _, err = top.Token(); err == nil && top.More(); err = top.Decode(&skipped) {
			start := len(text) - len(strings.TrimLeft(text[top.InputOffset():], space+","))
			for _, r := range text[offset:start] {
				if at.Column++; r == '\n' {
					at = Position{at.Line + 1, 1}
				}
			}
			lists[key], offset = append(lists[key], at), start
		}
		_, err = top.Token()
	}
	return lists
}

// A SyntaxError is a fault in the text of a document.
type SyntaxError struct {
	Position
	Cause string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}
