package proptest

import (
	"flag"
	"os"
	"runtime/debug"
	"testing"
)

// A plain run is seeded, so that it fails only for a change in the code. Asking
// for a number of checks is asking for new cases, and gets a random seed.
func TestMain(m *testing.M) {
	flag.Parse()
	value := func(name string) string { return flag.Lookup(name).Value.String() }
	if value("rapid.seed") == "0" && value("rapid.checks") == "100" {
		mustSet("rapid.seed", "1")
	}
	// Some tests make a property fail on purpose, and must leave no file behind.
	mustSet("rapid.nofailfile", "true")
	debug.SetGCPercent(800) // the cases make much garbage and keep almost nothing
	os.Exit(m.Run())
}

func mustSet(name, value string) {
	if err := flag.Set(name, value); err != nil {
		panic(err)
	}
}
