package script

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/text/spell"
)

// A syntax says which words and options a step takes.
type syntax struct {
	words   []string // as the reference names them: "[BODY]" may be left out, "BODY..." may repeat
	options options
	table   tableKeys
}

// tableKeys says which of a step's other keys go into its table.
type tableKeys int

const (
	noKeys     tableKeys = iota
	xKeys                // those that start with "x-"
	headerKeys           // those that start with "header.", without it
	allKeys
	policyKeys // all, and an option of the wrong type as well: the broker refuses it
)

// options gives each option the function that checks and converts its value.
type options map[string]func(any) (any, error)

func flag(v any) (any, error)    { return typed[bool](v, "true or false") }
func integer(v any) (any, error) { return typed[int64](v, "an integer") }
func word(v any) (any, error)    { return typed[string](v, "a word") }
func table(v any) (any, error)   { return typed[field.Table](v, "a table such as {a=1}") }

func typed[T any](v any, want string) (any, error) {
	if _, ok := v.(T); !ok {
		return nil, errors.New(want)
	}
	return v, nil
}

func upTo(limit int64) func(any) (any, error) {
	return func(v any) (any, error) {
		if n, ok := v.(int64); !ok || n < 0 || n > limit {
			return nil, fmt.Errorf("an integer from 0 to %d", limit)
		}
		return v, nil
	}
}

// text takes a value of any type, so that expiration=500 needs no quotes.
func text(v any) (any, error) {
	s := fmt.Sprint(v)
	if len(s) > field.MaxShortString {
		return nil, fmt.Errorf("at most %d bytes long", field.MaxShortString)
	}
	return s, nil
}

func (v syntax) setOption(s *Step, key, source string) error {
	value, err := parseValue(source)
	if err != nil {
		return fmt.Errorf("%s: %w", brief(key), err)
	}
	if convert, ok := v.options[key]; ok {
		switch converted, err := convert(value); {
		case err == nil && key == "headers":
			for name, header := range converted.(field.Table) {
				put(&s.Table, name, header)
			}
			return nil
		case err == nil:
			put(&s.Options, key, converted)
			return nil
		case v.table != policyKeys:
			return fmt.Errorf("%s must be %w, not %s", key, err, brief(source))
		}
	}
	switch name, isHeader := strings.CutPrefix(key, "header."); {
	case key == "":
		return fmt.Errorf("%s has no key; write key=value with no spaces, or quote the word", brief("="+source))
	case v.table == headerKeys && isHeader:
		put(&s.Table, name, value)
	case v.table == xKeys && strings.HasPrefix(key, "x-"), v.table == allKeys, v.table == policyKeys:
		put(&s.Table, key, value)
	default:
		return v.unknownOption(s.Verb, key)
	}
	return nil
}

// setArgument is for a quoted key. Where a table takes any key, it goes there even if it is empty or names an option.
func (v syntax) setArgument(s *Step, key, source string) error {
	if v.table != allKeys && v.table != policyKeys {
		return v.setOption(s, key, source)
	}
	value, err := parseValue(source)
	if err != nil {
		return fmt.Errorf("%s: %w", brief(key), err)
	}
	put(&s.Table, key, value)
	return nil
}

func put(t *field.Table, key string, value any) {
	if *t == nil {
		*t = field.Table{}
	}
	(*t)[key] = value
}

func (v syntax) unknownOption(verb, key string) error {
	if len(v.options) == 0 {
		return fmt.Errorf("%s takes no options, not %s; quote a word that contains =", verb, brief(key))
	}
	names := slices.Sorted(maps.Keys(v.options))
	known := slices.Clone(names)
	if v.table == xKeys {
		known = append(known, argumentsOf(verb)...)
	}
	switch meant := spell.Meant(key, known); {
	case meant != "":
		return fmt.Errorf("%s has no option %s; did you mean %q?", verb, brief(key), meant)
	case v.table == headerKeys:
		return fmt.Errorf("%s has no option %s; for a header write %s. Quote a body that contains =", verb, brief(key), brief("header."+key))
	case v.table == xKeys:
		names = append(names, "arguments that start with x-")
	}
	return fmt.Errorf("%s has no option %s; it takes %s", verb, brief(key), strings.Join(names, ", "))
}

// argumentsOf returns those that some broker reads in a declare, or in a consume.
func argumentsOf(verb string) (names []string) {
	for _, p := range profile.All {
		for _, t := range p.Types {
			if verb == "consume" {
				names = append(names, t.ConsumerArguments...)
				continue
			}
			for _, key := range t.Arguments {
				names = append(names, "x-"+key)
			}
		}
	}
	return append(names, "x-"+queue.ConsumerTimeout)
}

func (v syntax) checkWords(s *Step) error {
	usage := strings.Join(append([]string{s.Verb}, v.words...), " ")
	fewest, most := len(v.words), len(v.words)
	if strings.HasSuffix(usage, "]") {
		fewest--
	} else if strings.HasSuffix(usage, "...") {
		most = math.MaxInt
	}
	if len(s.Words) < fewest {
		return fmt.Errorf("%s is missing; write %q", strings.TrimSuffix(v.words[len(s.Words)], "..."), usage)
	}
	if len(s.Words) > most {
		extra := s.Words[most]
		if _, ok := v.options[extra]; ok {
			return fmt.Errorf("the option %s needs a value, as in %s=true", extra, extra)
		}
		if strings.HasPrefix(extra, "#") {
			return errors.New("a comment needs a line of its own")
		}
		return fmt.Errorf("%s is a word too many; write %q", brief(extra), usage)
	}
	for i, name := range v.words[:min(len(v.words), len(s.Words))] {
		if err := checkWord(name, s.Words[i]); err != nil {
			return fmt.Errorf("%s: %s must be %w, not %s", s.Verb, name, err, brief(s.Words[i]))
		}
	}
	return nil
}

func checkWord(name, word string) error {
	switch name {
	case "BODY", "[BODY]", "BODY...", "PATTERN":
	case "DURATION":
		if d, err := time.ParseDuration(word); err != nil || d < 0 {
			return errors.New("a time from 0 to 250 years in ms, s, m or h, such as 500ms or 1h30m")
		}
	case "N":
		return checkCount(word, math.MaxUint16)
	case "COUNT":
		return checkCount(word, math.MaxInt32)
	default:
		if name == "CONSUMER" && word == "" {
			return errors.New("a name")
		}
		_, err := text(word)
		return err
	}
	return nil
}

func checkCount(word string, limit int64) error {
	n, err := strconv.ParseInt(word, 10, 64)
	if err != nil {
		n = -1
	}
	_, err = upTo(limit)(n)
	return err
}
