package simtest

import (
	"testing"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/explore/search"
	"github.com/rabbitsim/rabbitsim/sim"
)

// SetSilence lowers a limit that a test would take too long to reach.
func SetSilence(d time.Duration) { silence = d }

// Search is Explore, but returns its findings where that would fail the test for them.
func Search(t *testing.T, test func(*testing.T, *Broker), options ...sim.Option) (*search.Report, error) {
	x := newExplorer(t, test, options)
	x.attempted = func(*testing.T, *search.Attempt) {}
	return x.search()
}

// SetBackOff gives a run in a bubble what one over TCP has, so that a test of it takes no real time.
func SetBackOff(b *Broker, d time.Duration) { b.apps().Timing.BackOff = d }

// CheckOptions returns the error with which Explore would end the test.
func CheckOptions(options ...sim.Option) error {
	var c config
	c.apply(options)
	return c.prepareSearch()
}
