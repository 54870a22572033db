package field

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Plain writes a canonical value as RabbitMQ's errors quote it: text as it is,
// anything else as a [Term].
func Plain(v any) string {
	if s, ok := widen(v).(string); ok {
		return s
	}
	return Term(v)
}

// Term writes a canonical value as Erlang prints it.
func Term(v any) string {
	var parts []string
	switch v := widen(v).(type) {
	case nil:
		return "undefined"
	case string:
		if strings.ContainsFunc(v, func(r rune) bool { return r > unicode.MaxLatin1 }) {
			for i := range len(v) {
				parts = append(parts, strconv.Itoa(int(v[i])))
			}
			return "<<" + strings.Join(parts, ",") + ">>"
		}
		if v == "" {
			return "<<>>"
		}
		return "<<" + strconv.Quote(v) + ">>"
	case float64:
		return floatTerm(v)
	case time.Time:
		return strconv.FormatInt(v.Unix(), 10)
	case Decimal:
		return fmt.Sprintf("{%d,%d}", v.Scale, v.Value)
	case []any:
		for _, item := range v {
			parts = append(parts, "{"+TypeName(item)+","+Term(item)+"}")
		}
	case Table:
		for _, key := range Keys(v) {
			parts = append(parts, "{"+Term(key)+","+TypeName(v[key])+","+Term(v[key])+"}")
		}
	default:
		return fmt.Sprint(v)
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// floatTerm picks the shorter of the fixed and the scientific form, as Erlang does.
func floatTerm(f float64) string {
	point := func(s string) string {
		if !strings.Contains(s, ".") {
			s += ".0"
		}
		return s
	}
	fixed := point(strconv.FormatFloat(f, 'f', -1, 64))
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	if scientific := point(digits) + "e" + strconv.Itoa(power); len(scientific) < len(fixed) {
		return scientific
	}
	return fixed
}

// Printable escapes control characters, invisible formatting and invalid UTF-8,
// so that a user's text is shown by a terminal and never obeyed.
func Printable(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 || !unicode.IsGraphic(r) {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}
