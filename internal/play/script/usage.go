package script

import (
	"maps"
	"slices"
	"strings"
)

// Usage returns a line for each verb, with its words and options.
func Usage() (lines []string) {
	tables := map[tableKeys]string{xKeys: "x-…=", headerKeys: "header.NAME=", allKeys: "ARGUMENT=", policyKeys: "KEY="}
	for _, v := range verbs {
		parts := append([]string{v.name}, v.words...)
		for _, name := range slices.Sorted(maps.Keys(v.options)) {
			parts = append(parts, name+"=")
		}
		lines = append(lines, strings.TrimSpace(strings.Join(append(parts, tables[v.table]), " ")))
	}
	return lines
}
