package simtest_test

import (
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func TestAPublisherThatNeverWaitsFailsInMemory(t *testing.T) {
	for name, tc := range map[string]struct {
		options []sim.Option
		cause   string
	}{
		"alarm":              {[]sim.Option{sim.WithMemoryLimit(1 << 20)}, "publishers are blocked"},
		"alarm in lock-step": {[]sim.Option{sim.WithMemoryLimit(1 << 20), simtest.WithLockStep()}, "publishers are blocked"},
		"delay":              {nil, "a fault holds it up"},
		"delay in lock-step": {[]sim.Option{simtest.WithLockStep()}, "a fault holds it up"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := simtest.New(t, tc.options...)
				_, ch := open(t, b, "", "q")
				if tc.cause != "publishers are blocked" {
					b.Inject(simtest.Fault{Kind: simtest.Delay, At: "publish", For: time.Hour})
				}
				m, written := amqp.Publishing{Body: make([]byte, 1<<20)}, 0
				var err error
				for ; err == nil && written < 200; written++ {
					err = ch.Publish("", "q", false, false, m)
				}
				require.ErrorContains(t, err, "has written 80 MiB that the broker has not taken")
				require.ErrorContains(t, err, tc.cause)
				require.Greater(t, written, 79)
				warnings := b.Warnings()
				require.Equal(t, "unread-requests", warnings[len(warnings)-1].Code)
			})
		})
	}
}

func TestALargeBurstPassesInLockStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t, simtest.WithLockStep())
		_, ch := open(t, b, "", "q")
		for range 100 {
			require.NoError(t, ch.Publish("", "q", false, false, amqp.Publishing{Body: make([]byte, 1<<20)}))
		}
		b.AssertReady("q", 100)
	})
}
