package proptest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/sim"
)

// Drawn numbers are small and close together, so that a short case fills a
// queue and deadlines collide.
var (
	lengths   = rapid.Int64Range(0, 6)
	sizes     = rapid.Int64Range(0, 40)
	lifetimes = rapid.SampledFrom([]int64{100, 50, 200, 1000, 0, 1, 2000})
	leases    = rapid.SampledFrom([]int64{1000, 2000, 200, 5000, 200_000})
	ages      = rapid.SampledFrom([]string{"1s", "2s", "1m", "1h"})
	modes     = []string{"drop-head", "reject-publish", "reject-publish-dlx"}
	logSizes  = rapid.Int64Range(0, 1200)
)

// choices gives the values that each key of a table may take.
type choices map[string]*rapid.Generator[any]

// draw returns a table with some of the keys, and shrinks towards none.
func (c choices) draw(t *rapid.T, prefix string) sim.Table {
	table := sim.Table{}
	for _, key := range slices.Sorted(maps.Keys(c)) {
		if sometimes(t, key) {
			table[prefix+key] = c[key].Draw(t, key)
		}
	}
	return table
}

// sometimes is true about one time in three, and shrinks to false.
func sometimes(t *rapid.T, label string) bool { return oneInThree.Draw(t, label) }

var oneInThree = rapid.SampledFrom([]bool{false, false, true})

// arguments lists each queue type's arguments, without their "x-".
var arguments = map[string]choices{
	"classic": {
		"max-length":       lengths.AsAny(),
		"max-length-bytes": sizes.AsAny(),
		"overflow":         rapid.SampledFrom(modes).AsAny(),
		"message-ttl":      lifetimes.AsAny(),
		"expires":          leases.AsAny(),
		"max-priority":     rapid.SampledFrom([]int64{5, 9, 1, 0}).AsAny(),
	},
	"quorum": {
		"max-length":       lengths.AsAny(),
		"max-length-bytes": sizes.AsAny(),
		"overflow":         rapid.SampledFrom([]string{"reject-publish", "drop-head"}).AsAny(),
		"message-ttl":      lifetimes.AsAny(),
		"expires":          leases.AsAny(),
		"delivery-limit":   rapid.SampledFrom([]int64{1, 0, -1, 2}).AsAny(),
	},
	"stream": {
		"max-length-bytes":              logSizes.AsAny(),
		"max-age":                       ages.AsAny(),
		"stream-max-segment-size-bytes": rapid.Int64Range(1, 600).AsAny(),
	},
}

// QueueArgs draws valid arguments for a queue of one of the given types:
// "classic", "quorum" or "stream". With none given it draws all three.
//
// It draws limits, overflow modes, lifetimes, priorities, delivery limits and
// stream retention. It leaves out dead-lettering, which needs names from your
// topology: add those keys to the drawn table. It panics on an unknown type.
func QueueArgs(types ...string) *rapid.Generator[sim.Table] {
	kinds := subset("queue type", types, []string{"classic", "quorum", "stream"})
	return rapid.Custom(func(t *rapid.T) sim.Table {
		kind := kinds.Draw(t, "type")
		args := arguments[kind].draw(t, "x-")
		args["x-queue-type"] = kind
		return args
	})
}

// OverflowArgs draws the arguments of a classic or quorum queue that has a small
// limit on its length, its bytes or both, and one of the given overflow modes:
// "drop-head", "reject-publish" or "reject-publish-dlx". With none given it
// draws all three. It panics on an unknown mode.
//
// An empty queue always has room for a body of up to 16 bytes, so a producer that
// waits and retries can make progress.
func OverflowArgs(overflow ...string) *rapid.Generator[sim.Table] {
	drawn := subset("overflow mode", overflow, modes)
	return rapid.Custom(func(t *rapid.T) sim.Table {
		mode := drawn.Draw(t, "overflow")
		args := sim.Table{"x-overflow": mode}
		// A quorum queue does not implement reject-publish-dlx.
		if rapid.Bool().Draw(t, "quorum") && mode != "reject-publish-dlx" {
			args["x-queue-type"] = "quorum"
		}
		limits := rapid.SampledFrom([]string{"length", "bytes", "both"}).Draw(t, "limits")
		if limits != "bytes" {
			args["x-max-length"] = rapid.Int64Range(1, 6).Draw(t, "max-length")
		}
		if limits != "length" {
			args["x-max-length-bytes"] = rapid.Int64Range(maxBody, 3*maxBody).Draw(t, "max-length-bytes")
		}
		return args
	})
}

func subset(what string, chosen, known []string) *rapid.Generator[string] {
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			panic(fmt.Sprintf("proptest: unknown %s %q, want one of %q", what, name, known))
		}
	}
	if len(chosen) == 0 {
		chosen = known
	}
	return rapid.SampledFrom(slices.Clone(chosen))
}

const maxBody = 16

var (
	bodies     = rapid.SliceOfN(rapid.ByteRange('a', 'z'), 0, maxBody)
	priorities = rapid.SampledFrom([]uint8{5, 9, 4, 1, 255})
	headers    = choices{"kind": rapid.SampledFrom([]any{"a", int64(1), true})}
)

// Message draws a message with a body of up to 16 bytes, and at times an
// expiration, a priority or a header. Most are persistent; some are transient.
func Message() *rapid.Generator[sim.Message] {
	return rapid.Custom(func(t *rapid.T) sim.Message {
		m := sim.Message{Body: bodies.Draw(t, "body"), DeliveryMode: 2}
		if sometimes(t, "expires") {
			m.Expiration = strconv.FormatInt(lifetimes.Draw(t, "expiration"), 10)
		}
		if sometimes(t, "prioritised") {
			m.Priority = priorities.Draw(t, "priority")
		}
		if sometimes(t, "transient") {
			m.DeliveryMode = 1
		}
		if drawn := headers.draw(t, ""); len(drawn) > 0 {
			m.Headers = drawn
		}
		return m
	})
}

var delayedRetry = choices{
	"delayed-retry-type": rapid.SampledFrom([]any{"all", "failed", "returned"}),
	"delayed-retry-min":  rapid.SampledFrom([]any{int64(50), int64(100), int64(1000)}),
	"delayed-retry-max":  rapid.SampledFrom([]any{int64(1000), int64(2500)}),
}

// DelayedRetryArgs draws the arguments of a quorum queue as [QueueArgs] does, with
// delayed retry and at times a short consumer timeout. They need [sim.RabbitMQ43].
func DelayedRetryArgs() *rapid.Generator[sim.Table] {
	return rapid.Custom(func(t *rapid.T) sim.Table {
		args := QueueArgs("quorum").Draw(t, "arguments")
		for _, key := range slices.Sorted(maps.Keys(delayedRetry)) {
			args["x-"+key] = delayedRetry[key].Draw(t, key)
		}
		if sometimes(t, "times out") {
			args["x-consumer-timeout"] = rapid.SampledFrom([]int64{1000, 100}).Draw(t, "consumer-timeout")
		}
		return args
	})
}
