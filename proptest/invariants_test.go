package proptest

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rabbitsim/rabbitsim/sim"
)

// A sound broker never breaks an invariant, so these make up the states that would.
func TestInvariantsCatchABrokenQueue(t *testing.T) {
	holding := func(settings sim.Table, bodies ...string) view {
		v := view{QueueInfo: sim.QueueInfo{Name: "q", Type: "classic", Settings: map[string]sim.Setting{}}}
		for key, value := range settings {
			v.Settings[key] = sim.Setting{Key: key, Value: value}
		}
		for _, body := range bodies {
			v.ready = append(v.ready, sim.Delivery{Message: sim.Message{Body: []byte(body)}})
			v.Ready++
			v.ReadyBytes += int64(len(body))
		}
		return v
	}
	limited := sim.Table{"max-length": int64(1)}
	rejecting := sim.Table{"max-length-bytes": int64(1), "overflow": "reject-publish"}
	miscounted, shared := holding(nil, "a"), holding(nil)
	miscounted.Ready, shared.shared = 2, true
	publishB := result{Operation: Operation{verb: publish, message: sim.Message{Body: []byte("b")}}}
	wait := result{Operation: Operation{verb: advance}}

	for _, tc := range []struct {
		name   string
		before view
		r      result
		after  view
		want   string
	}{
		{"counts", holding(nil, "a"), wait, miscounted, "counts 2 messages"},
		{"drop-head", holding(limited, "a"), publishB, holding(limited, "a", "b"), "drops its head"},
		{"reject-publish", holding(rejecting, "a"), publishB, holding(rejecting, "a", "b"), "rejects publishes"},
		{"loss", holding(nil, "a"), wait, holding(nil), `lost "a"`},
		{"duplicate", holding(nil), publishB, holding(nil, "b", "b"), `a copy too many of "b"`},
		{"loss by TTL", holding(nil, "a"), wait, holding(sim.Table{"message-ttl": int64(1)}), ""},
		{"taken by the code under test", holding(nil, "a"), wait, shared, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			err := new(Broker).checkInvariants([]view{tc.before}, tc.r, []view{tc.after})
			if tc.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tc.want)
			}
		})
	}

	t.Run("prefetch", func(t *testing.T) {
		b := new(Broker)
		b.clients[0] = client{
			consumers: []*consumer{{tag: "s1", prefetch: 1}},
			unsettled: []receipt{{consumer: "s1"}, {consumer: "s1"}},
		}
		assert.ErrorContains(t, b.checkInvariants(nil, wait, nil), "holds 2 messages with a prefetch of 1")
	})
}
