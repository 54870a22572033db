package timeline

import (
	"strings"
	"unicode"
)

// fold breaks text at spaces into lines of at most width columns. A longer word stays whole.
func fold(text string, width int) []string {
	var lines []string
	start, used, end := 0, 0, 0
	for word := range strings.SplitSeq(text, " ") {
		if used > 0 && used+columns(word) > width {
			lines = append(lines, text[start:end-1])
			start, used = end, 0
		}
		used += columns(word) + 1
		end += len(word) + 1
	}
	return append(lines, text[start:])
}

// columns estimates how wide a terminal draws text.
func columns(text string) (n int) {
	for _, r := range text {
		switch {
		case r < 0x300:
			n++
		case unicode.Is(unicode.Mn, r):
		case unicode.In(r, unicode.Han, unicode.Hangul, unicode.Hiragana, unicode.Katakana, wideSymbols):
			n += 2
		default:
			n++
		}
	}
	return n
}

// wideSymbols holds East Asian punctuation, the full-width forms and emoji.
var wideSymbols = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3000, Hi: 0x30ff, Stride: 1}, {Lo: 0xff01, Hi: 0xff60, Stride: 1}},
	R32: []unicode.Range32{{Lo: 0x1f300, Hi: 0x1faff, Stride: 1}},
}
