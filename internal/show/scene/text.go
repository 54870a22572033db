package scene

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// LongestText is the most characters that a result or a value is shown with.
const LongestText = 1000

// Text makes the first characters of a user's text safe to print.
func Text(s string, most int) string {
	end := 0
	for ; most > 0 && end < len(s); most-- {
		_, size := utf8.DecodeRuneInString(s[end:])
		end += size
	}
	if end < len(s) {
		return field.Printable(s[:end]) + "…"
	}
	return field.Printable(s)
}

// Prose is [Text] for a text in which a user's words are quoted.
func Prose(s string, most int) string { return Text(field.Prose(s[:min(len(s), 6*most+6)]), most) }

// Duration writes milliseconds without the units that are zero: 1h, 1m30s, 1.5s.
func Duration(ms int64) string {
	const day = int64(24 * time.Hour / time.Millisecond)
	text := (time.Duration(ms%day) * time.Millisecond).String()
	text = strings.Replace(strings.Replace(text, "m0s", "m", 1), "h0m", "h", 1)
	if ms >= day {
		return fmt.Sprintf("%dd%s", ms/day, strings.TrimPrefix(text, "0s"))
	}
	return text
}

// Count writes a number that is not negative in groups of three digits.
func Count[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Abridge makes result lines safe to print. Of more than most, it keeps the first and the last few.
func Abridge(results []string, most int) []string {
	if len(results) > most {
		keep := most / 4
		gap := fmt.Sprintf("… %s more …", Count(len(results)-2*keep))
		results = slices.Concat(results[:keep], []string{gap}, results[len(results)-keep:])
	}
	var lines []string
	for _, result := range results {
		lines = append(lines, Prose(result, LongestText))
	}
	return lines
}
