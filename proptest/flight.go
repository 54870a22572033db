package proptest

import (
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// inFlight are the faults that a correct application survives, the simplest first.
var inFlight = []simtest.Fault{
	{Kind: simtest.Cut, At: "publish"}, {Kind: simtest.Cut, At: "confirm"},
	{Kind: simtest.Cut, At: "delivery"}, {Kind: simtest.Cut, At: "delivery", After: true},
	{Kind: simtest.Cut, At: "ack"}, {Kind: simtest.Cut, At: "ack", After: true},
	{Kind: simtest.Cut, At: "commit"}, {Kind: simtest.Cut, At: "commit-ok"},
	{Kind: simtest.Nack, At: "publish"}, {Kind: simtest.Cancel, At: "delivery", After: true},
	{Kind: simtest.CloseChannel, At: "publish"}, {Kind: simtest.CloseChannel, At: "ack"},
	{Kind: simtest.Restart, At: "confirm"}, {Kind: simtest.Restart, At: "delivery"},
	{Kind: simtest.Delay, At: "confirm"}, {Kind: simtest.Delay, At: "delivery"}, {Kind: simtest.Alarm, At: "publish"},
	{Kind: simtest.Silent, At: "publish"}, {Kind: simtest.Kill, At: "ack", After: true},
	{Kind: simtest.Fail, At: "effect"}, {Kind: simtest.Fail, At: "effect", After: true},
	{Kind: simtest.Crash, At: "effect"}, {Kind: simtest.Crash, At: "effect", After: true},
	{Kind: simtest.Crash, At: "confirm"}, {Kind: simtest.Crash, At: "ack", After: true}, {Kind: simtest.Shutdown, At: "delivery", After: true},
}

// FaultsInFlight draws up to three faults, each at one of the next eight publishes,
// confirms, deliveries, acks, commits or effects. [Broker.Do] arms them, so
// call it before the application starts. They shrink to fewer, earlier and simpler ones.
//
// A crash, a shutdown or a failing effect strikes only an app of [simtest.Broker.Start].
// A timed fault lasts a real second outside a bubble, so use [rapid.SyncTest].
func FaultsInFlight() *rapid.Generator[[]Operation] {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Operation {
		f := rapid.SampledFrom(inFlight).Draw(t, "fault")
		f.Nth = rapid.IntRange(1, 8).Draw(t, "nth")
		return Operation{verb: inject, fault: &f}
	}), 0, 3)
}
