//go:build race

package watermill

const race = true
