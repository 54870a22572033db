package script

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// String writes the step so that it parses to the same.
func (s *Step) String() string {
	parts := []string{s.Verb}
	if s.Client != "" {
		parts = []string{s.Client + ":", s.Verb}
	}
	for _, word := range s.Words {
		parts = append(parts, Word(word))
	}
	for _, key := range field.Keys(s.Options) {
		parts = append(parts, key+"="+Value(s.Options[key]))
	}
	for _, key := range field.Keys(s.Table) {
		written := Word(key)
		if _, isOption := verbsByName[s.Verb].options[key]; isOption {
			written = strconv.Quote(key)
		}
		parts = append(parts, written+"="+Value(s.Table[key]))
	}
	return strings.Join(parts, " ")
}

// Word writes s so that a step reads it as that one word.
func Word(s string) string {
	if s == "" || strings.ContainsAny(s, " \"'`“=,[]{}") || field.Printable(s) != s || strings.TrimSpace(s) != s {
		return strconv.Quote(s)
	}
	return s
}

// Value writes a canonical table value so that a step reads it back with the same type.
func Value(v any) string {
	switch v := v.(type) {
	case string:
		if read, err := scalar(v); err != nil || read != any(v) {
			return strconv.Quote(v)
		}
		return Word(v)
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return fmt.Sprintf("float64(%v)", v)
		}
		s := strconv.FormatFloat(v, 'f', -1, 64)
		if !strings.Contains(s, ".") {
			s += ".0"
		}
		return s
	case time.Time:
		return fmt.Sprintf("timestamp(%d)", v.Unix())
	}
	return write(v, Word, Value)
}

// Show writes a canonical table value as result lines do. That is [Value] but
// for details which recordings have fixed: a time is hidden, a whole float has
// no point, and fewer strings are quoted.
func Show(v any) string {
	switch v := v.(type) {
	case string:
		if v == "" || strings.ContainsAny(v, " \t\n\",=") || looksTyped(v) {
			return strconv.Quote(v)
		}
		return v
	case float64:
		return fmt.Sprint(v)
	case time.Time:
		return "<time>"
	}
	return write(v, func(key string) string { return key }, Show)
}

var typedPattern = regexp.MustCompile(`^(true|false|null|-?\d+\.\d+|int(8|16|32)\(-?\d+\)|\[.*\])$`)

func looksTyped(s string) bool {
	_, err := strconv.ParseInt(s, 10, 64)
	return err == nil || typedPattern.MatchString(s)
}

// write covers the types that [Value] and [Show] write alike.
func write(v any, writeKey func(string) string, writeItem func(any) string) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return "null"
	case bool, int64:
		return fmt.Sprint(v)
	case []byte:
		return fmt.Sprintf("bytes(%x)", v)
	case field.Decimal:
		return "decimal(" + decimal(v) + ")"
	case []any:
		for _, item := range v {
			parts = append(parts, writeItem(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case field.Table:
		for _, key := range field.Keys(v) {
			parts = append(parts, writeKey(key)+"="+writeItem(v[key]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return fmt.Sprintf("%T(%v)", v, v)
}

func decimal(d field.Decimal) string {
	if d.Scale == 0 {
		return strconv.Itoa(int(d.Value))
	}
	digits := fmt.Sprintf("%+0*d", int(d.Scale)+2, d.Value) // a sign and one whole digit at least
	point := len(digits) - int(d.Scale)
	return strings.TrimPrefix(digits[:point], "+") + "." + digits[point:]
}
