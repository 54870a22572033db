// Package spell finds the word that a user probably meant.
package spell

import "strings"

// longest bounds the work: no valid word comes near it.
const longest = 64

// Nearest returns the first of the candidates that takes the fewest edits to
// reach from word, and how many. Case and "_" for "-" cost nothing.
func Nearest(word string, candidates []string) (nearest string, edits int) {
	word = strings.ReplaceAll(strings.ToLower(word[:min(len(word), longest)]), "_", "-")
	for i, candidate := range candidates {
		if d := distance(word, candidate); i == 0 || d < edits {
			nearest, edits = candidate, d
		}
	}
	return nearest, edits
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b string) int {
	var before, above []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = above[j-1]
			default:
				row[j] = 1 + min(above[j-1], above[j], row[j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					row[j] = min(row[j], before[j-2]+1)
				}
			}
		}
		before, above = above, row
	}
	return above[len(b)]
}
