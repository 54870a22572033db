package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
)

const ms = time.Millisecond

// A rig is a broker whose errors fail the test.
type rig struct {
	*sim.Broker
	t testing.TB
}

func newRig(t testing.TB, options ...sim.Option) rig {
	b := sim.New(options...)
	t.Cleanup(func() { require.NoError(t, b.Close()) })
	return rig{b, t}
}

func (r rig) declare(name string, args sim.Table, flags ...sim.Flag) {
	r.t.Helper()
	require.NoError(r.t, r.DeclareQueue(name, args, flags...))
}

func (r rig) send(queue string, m sim.Message) sim.Outcome {
	r.t.Helper()
	o, err := r.Publish("", queue, m)
	require.NoError(r.t, err)
	return o
}

// publish returns how many were nacked.
func (r rig) publish(queue string, bodies ...string) (nacked int) {
	r.t.Helper()
	for _, body := range bodies {
		if r.send(queue, sim.Message{Body: []byte(body)}).Nacked {
			nacked++
		}
	}
	return nacked
}

func (r rig) advance(d time.Duration) {
	r.t.Helper()
	require.NoError(r.t, r.Advance(d))
}

func (r rig) peek(queue string) []sim.Delivery {
	r.t.Helper()
	ready, err := r.Peek(queue)
	require.NoError(r.t, err)
	return ready
}

func (r rig) holds(queue string, want ...string) {
	r.t.Helper()
	require.Equal(r.t, want, bodies(r.peek(queue)), "in %s", queue)
}

func (r rig) info(queue string) sim.QueueInfo {
	r.t.Helper()
	info, err := r.Queue(queue)
	require.NoError(r.t, err)
	return info
}

func (r rig) exists(queue string) bool {
	_, err := r.Queue(queue)
	return err == nil
}

// expiresIn checks both sides of a queue's deadline.
func (r rig) expiresIn(queue string, d time.Duration) {
	r.t.Helper()
	r.advance(d - ms)
	require.True(r.t, r.exists(queue), "%s went early", queue)
	r.advance(ms)
	require.False(r.t, r.exists(queue), "%s stayed", queue)
}

func (r rig) policy(pattern string, definition sim.Table) {
	r.t.Helper()
	require.NoError(r.t, r.SetPolicy(sim.Policy{Name: "p", Pattern: pattern, Definition: definition}))
}

func (r rig) channel() *sim.Channel {
	r.t.Helper()
	ch, err := r.Channel()
	require.NoError(r.t, err)
	return ch
}

func (r rig) get(ch *sim.Channel, queue string) sim.Delivery {
	r.t.Helper()
	d, ok, err := ch.Get(queue)
	require.NoError(r.t, err)
	require.True(r.t, ok, "%s is empty", queue)
	return d
}

func (r rig) consume(queue string, prefetch int, args sim.Table, flags ...sim.Flag) (*sim.Channel, *sim.Consumer) {
	r.t.Helper()
	ch := r.channel()
	require.NoError(r.t, ch.Prefetch(prefetch))
	c, err := ch.Consume(queue, "", args, flags...)
	require.NoError(r.t, err)
	return ch, c
}

func received(c *sim.Consumer) (all []sim.Delivery) {
	for d, ok := c.Next(); ok; d, ok = c.Next() {
		all = append(all, d)
	}
	return all
}

func bodies(deliveries []sim.Delivery) (all []string) {
	for _, d := range deliveries {
		all = append(all, string(d.Body))
	}
	return all
}

func to(queue string, args sim.Table) sim.Table {
	args["x-dead-letter-exchange"], args["x-dead-letter-routing-key"] = "", queue
	return args
}

func refused(t testing.TB, err error, code sim.ReplyCode, text string) {
	t.Helper()
	var refusal *sim.Error
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, code, refusal.Code)
	require.Contains(t, refusal.Text, text)
}

func eachQueueType(t *testing.T, test func(t *testing.T, kind string)) {
	for _, kind := range []string{"classic", "quorum"} {
		t.Run(kind, func(t *testing.T) { test(t, kind) })
	}
}
