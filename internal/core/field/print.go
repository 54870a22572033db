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
// so that a user's text is shown by a terminal and never obeyed. It keeps the
// joiners that Persian, Indic scripts and emoji are spelt with.
func Printable(s string) string {
	var out strings.Builder
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) || unicode.Is(unicode.Join_Control, r) && joins(s[:i], s[i+size:]) {
			out.WriteString(s[i : i+size])
		} else {
			quoted := strconv.QuoteToASCII(s[i : i+size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		i += size
	}
	return out.String()
}

// joins reports whether a joiner between two texts is part of their spelling. In ASCII it can only be hiding.
func joins(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	spelt := func(r rune) bool { return r > unicode.MaxASCII && r != utf8.RuneError && unicode.IsGraphic(r) }
	return spelt(last) || spelt(next)
}

var quotedJoiners = strings.NewReplacer(`\\`, `\\`, `\u200c`, "\u200c", `\u200d`, "\u200d")

// Prose is [Printable] for a text in which %q has quoted a user's words, and so has escaped every joiner.
func Prose(s string) string {
	if strings.Contains(s, `\u200`) {
		s = quotedJoiners.Replace(s)
	}
	return Printable(s)
}
