// Package jsonobject reads and writes JSON as RabbitMQ's management API does.
package jsonobject

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
)

const (
	// MaxSize is the length in bytes of the largest document. A 16 MiB body fits, in base64.
	MaxSize = 32 << 20
	// MaxDepth is how deep objects and arrays may nest.
	MaxDepth = 64
)

// Parse reads one JSON object, in UTF-8 or in UTF-16 with a byte-order mark.
// An error in the text names its line and column.
func Parse(data []byte) (*Object, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("larger than the limit of %d bytes", MaxSize)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	if err := screen(text); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	var syntax *json.SyntaxError
	switch err := decoder.Decode(&value); {
	case errors.As(err, &syntax):
		return nil, syntaxError(text, int(syntax.Offset)-1, syntax.Error())
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is empty, and must be a JSON object")
	case err != nil:
		return nil, errorAt(text, len(strings.TrimRight(text, space)), "the JSON ends too soon")
	}
	if rest := strings.TrimLeft(text[decoder.InputOffset():], space); rest != "" {
		return nil, errorAt(text, len(text)-len(rest), "there is more text after the JSON value")
	}
	fields, isObject := value.(map[string]any)
	if !isObject {
		return nil, fmt.Errorf("it is %s, and must be a JSON object", describe(value))
	}
	return &Object{fields: fields, Form: textfile.Form(data)}, nil
}

const space = " \t\r\n"

// screen finds what package json would pass over: deep nesting, and bytes that it would replace.
func screen(text string) error {
	depth, quoted, escaped := 0, false, false
	for i, r := range text {
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD"):
			return errorAt(text, i, fmt.Sprintf("the byte 0x%02x is not UTF-8: save the text as UTF-8", text[i]))
		case escaped:
			escaped = false
		case r == '"':
			quoted = !quoted
		case quoted:
			escaped = r == '\\'
		case r == '}' || r == ']':
			depth--
		case r == '{' || r == '[':
			if depth++; depth > MaxDepth {
				return errorAt(text, i, fmt.Sprintf("nested more than %d deep", MaxDepth))
			}
		}
	}
	return nil
}

// syntaxError has plain words for the slips that people make by hand.
func syntaxError(text string, offset int, cause string) error {
	r, _ := utf8.DecodeRuneInString(text[offset:])
	switch {
	case (r == '}' || r == ']') && strings.HasSuffix(strings.TrimRight(text[:offset], space), ","):
		cause = fmt.Sprintf("JSON allows no comma before %q", r)
	case strings.Contains(cause, "in string"):
	case r == '/' || r == '#':
		cause = "JSON allows no comments"
	case r >= utf8.RuneSelf: // package json would name its first byte
		cause = fmt.Sprintf("JSON does not allow the character %#U here", r)
	}
	return errorAt(text, offset, cause)
}

func errorAt(text string, offset int, cause string) error {
	before := text[:offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &SyntaxError{Position{strings.Count(before, "\n") + 1, utf8.RuneCountInString(line) + 1}, cause}
}
