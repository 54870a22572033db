// Package conf reads the files that configure a RabbitMQ node: rabbitmq.conf and enabled_plugins.
package conf

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
)

// MaxSize is the size of the largest file, in bytes. It also bounds a value once its variables are filled in.
const MaxSize = 1 << 20

// A line is one setting. No error quotes its value, which may be a password.
type line struct {
	number     int
	key, value string
}

var (
	settingLine = regexp.MustCompile(`^((?:\\\.|[\w.-])+)[ \t]*=[ \t]*(.*)$`)
	quotedValue = regexp.MustCompile(`^'([^']*)'[ \t]*(#.*)?$`)
	variable    = regexp.MustCompile(`\$\(([^()]*)\)`)
)

func decode(data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", fmt.Errorf("larger than the limit of %d bytes", MaxSize)
	}
	return textfile.Decode(data)
}

// lines splits the text as RabbitMQ does: a "#" begins a comment, unless the value is in single quotes.
func lines(text string) (all []line, err error) {
	for i, raw := range strings.Split(text, "\n") {
		raw = strings.Trim(raw, " \t\r")
		parts := settingLine.FindStringSubmatch(raw)
		switch {
		case raw == "" || raw[0] == '#':
			continue
		case strings.HasPrefix(raw, "include ") && parts == nil:
			err = errors.New("an include is not followed: give that file as well")
		case raw[0] == '[' || raw[0] == '{' || raw[0] == '%':
			err = errors.New(`this is not the format of rabbitmq.conf, which has lines of "key = value" and no sections or Erlang terms`)
		case strings.ContainsAny(strings.SplitN(raw, "=", 2)[0], "\u00a0\u3000\u200b"):
			err = errors.New("there is a no-break, full-width or zero-width space by the key")
		case parts == nil:
			err = errors.New(`expected "key = value"`)
		case !utf8.ValidString(raw):
			err = errors.New("it is not UTF-8: save the file as that")
		default:
			value, _, _ := strings.Cut(parts[2], "#")
			value = strings.TrimRight(value, " \t")
			if quoted := quotedValue.FindStringSubmatch(parts[2]); quoted != nil {
				value = quoted[1]
			} else if value == "" {
				err = fmt.Errorf("%.80s has no value; one with a # needs single quotes", parts[1])
			} else if value != strings.TrimSpace(value) {
				err = fmt.Errorf("there is a no-break or full-width space by the value of %.80s; if it is meant, use single quotes", parts[1])
			}
			all = append(all, line{i + 1, parts[1], value})
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return all, nil
}

// expand fills in each $(NAME) with the value that lookup has for it.
func expand(value string, lookup func(string) (string, bool)) (expanded string, err error) {
	size := 0
	expanded = variable.ReplaceAllStringFunc(value, func(use string) string {
		filled, known := lookup(use[2 : len(use)-1])
		if size += len(filled); !known {
			err = fmt.Errorf("uses %.80s, which is neither a setting nor an environment variable", use)
		} else if size > MaxSize {
			err, filled = fmt.Errorf("grows past the limit of %d bytes", MaxSize), ""
		}
		return filled
	})
	return expanded, err
}

var (
	erlangComment = regexp.MustCompile(`%.*`)
	pluginList    = regexp.MustCompile(`^\s*\[\s*('?\w+'?\s*(,\s*'?\w+'?\s*)*)?\]\s*\.\s*$`)
	pluginName    = regexp.MustCompile(`\w+`)
)

// Plugins returns the names in an enabled_plugins file.
func Plugins(data []byte) ([]string, error) {
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	if text = erlangComment.ReplaceAllString(text, ""); strings.TrimSpace(text) != "" && !pluginList.MatchString(text) {
		return nil, errors.New("expected a list of names that ends with a full stop, such as [rabbitmq_management,rabbitmq_random_exchange]. Nothing else may be in the file")
	}
	return pluginName.FindAllString(text, -1), nil
}
