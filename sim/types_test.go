package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/quorum"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/stream"
)

func TestQuorumOvershootIsGrantedEachTimeTheQueueFills(t *testing.T) {
	for _, extra := range []int{0, 3} {
		b := newRig(t, sim.WithQuorumOvershoot(uint(extra)))
		b.declare("orders", quorum.Args{}.MaxLength(2).Overflow(quorum.RejectPublish).Table())
		for range 2 {
			require.Equal(t, 7-extra, b.publish("orders", make([]string, 10)...))
			purged, err := b.Purge("orders")
			require.NoError(t, err)
			require.Equal(t, 3+extra, purged)
		}
	}
}

func TestQuorumPrefetchOfZeroIsTwoThousand(t *testing.T) {
	b := newRig(t)
	b.declare("jobs", quorum.Args{}.Table())
	b.publish("jobs", make([]string, 2001)...)
	_, c := b.consume("jobs", 0, nil)
	require.Len(t, received(c), 2000)
}

func TestStreamLooksAtAgeHourly(t *testing.T) {
	const day = 24 * time.Hour
	for age, goes := range map[string]time.Duration{
		"10m": time.Hour, "90m": 2 * time.Hour, "1M": 30*day + time.Hour, "1Y": 365*day + time.Hour,
	} {
		b := newRig(t)
		b.declare("log", sim.Table{"x-queue-type": "stream", "x-stream-max-segment-size-bytes": 1, "x-max-age": age})
		b.publish("log", "old", "current")
		b.advance(goes - ms)
		b.holds("log", "old", "current")
		b.advance(ms)
		b.holds("log", "current")
		b.advance(1000 * day)
		b.holds("log", "current")
	}
}

func TestStreamOffsetMayBeATimestamp(t *testing.T) {
	b := newRig(t)
	b.declare("log", stream.Args{}.MaxSegmentSizeBytes(1).Table())
	b.publish("log", "a")
	b.advance(time.Minute)
	b.publish("log", "b", "c")
	for ago, want := range map[time.Duration][]string{time.Hour: {"a", "b", "c"}, 0: {"b", "c"}, -time.Second: nil} {
		_, c := b.consume("log", 10, sim.Table{"x-stream-offset": b.Now().Add(-ago)})
		require.Equal(t, want, bodies(received(c)))
	}
}

func TestWhatCrashesRabbitMQIsRefused(t *testing.T) {
	b := newRig(t)
	refused(t, b.DeclareQueue("log", sim.Table{"x-queue-type": "stream", "x-max-age": "D"}), 406, "x-max-age")
	b.declare("log", stream.Args{}.Table())
	_, err := b.channel().Consume("log", "", sim.Table{"x-stream-offset": true})
	refused(t, err, 406, "x-stream-offset")
}

func TestBodyLimit(t *testing.T) {
	b := newRig(t)
	b.declare("big", nil)
	body := []byte(strings.Repeat("x", 16<<20+1))
	require.Equal(t, 1, b.send("big", sim.Message{Body: body[1:]}).Queues)
	_, err := b.Publish("", "big", sim.Message{Body: body})
	refused(t, err, 406, "message size 16777217 is larger than configured max size 16777216")
}
