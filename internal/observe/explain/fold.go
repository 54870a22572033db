package explain

import (
	"fmt"
	"time"
)

// A Line of a story tells one event, or counts the repeats of the lines before it.
type Line struct {
	// Event is the index of the event told, or of the last one counted.
	Event int
	Text  string
	// Times is 0 unless the line is a count.
	Times int
}

// Fold returns the lines of a story, given its events' texts and times. What repeats itself is written once, with a count.
func Fold(texts []string, at func(event int) time.Duration) (lines []Line) {
	for i := 0; i < len(texts); {
		length, times := Repeats(texts[i:])
		for j := i; j < i+length; j++ {
			lines = append(lines, Line{Event: j, Text: texts[j]})
		}
		i += length * times
		if times > 1 {
			lines = append(lines, Line{i - 1, fmt.Sprintf("(the last %d of these lines, %d times in all, until %v)", length, times, at(i-1)), times})
		}
	}
	return lines
}

// Repeats finds the shortest run of texts at the start that comes many times in a row. It returns 1, 1 if there is none.
func Repeats(texts []string) (length, times int) {
	const longest, fewest = 8, 4
	for length = 1; length <= longest; length++ {
		end := length
		for end < len(texts) && texts[end] == texts[end-length] {
			end++
		}
		if end/length >= fewest {
			return length, end / length
		}
	}
	return 1, 1
}
