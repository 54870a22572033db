package timeline

import (
	"strings"

	"github.com/rivo/uniseg"
)

// fold breaks text at spaces into lines of at most width columns. A longer word stays whole.
func fold(text string, width int) []string {
	var lines []string
	start, used, end := 0, 0, 0
	for word := range strings.SplitSeq(text, " ") {
		columns := uniseg.StringWidth(word)
		if used > 0 && used+columns > width {
			lines = append(lines, text[start:end-1])
			start, used = end, 0
		}
		used += columns + 1
		end += len(word) + 1
	}
	return append(lines, text[start:])
}
