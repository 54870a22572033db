package proptest

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/proptest/internal/model"
	"github.com/rabbitsim/rabbitsim/sim"
)

// Runs on one type each go deeper into that type's rules than the mixed one can.
var typeMixes = []struct {
	name  string
	types []string
}{
	{"classic", []string{"classic"}},
	{"quorum", []string{"quorum"}},
	{"stream", []string{"stream"}},
	{"mixed", []string{"classic", "quorum", "stream"}},
}

func TestAgreesWithModel(t *testing.T) {
	for _, mix := range typeMixes {
		t.Run(mix.name, func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) { runPair(t, sim.RabbitMQ42, mix.types) })
		})
		t.Run(mix.name+" in 4.3", func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) { runPair(t, sim.RabbitMQ43, mix.types) })
		})
	}
}

// Agreement means little on a rule that no case reaches.
func TestGeneratorsReachEveryRule(t *testing.T) {
	t.Parallel()
	reach(t, sim.RabbitMQ43, []string{
		"quorum delay of failed", "quorum delay of returned", "quorum level expired", "quorum delivery_limit",
		"timeout cancels", "timeout closes", "consumer revived", "modulus hash",
	})
	reach(t, sim.RabbitMQ42, []string{
		"classic drop-head by length", "classic drop-head by bytes",
		"classic reject-publish by length", "classic reject-publish by bytes",
		"classic reject-publish-dlx by length", "classic reject-publish-dlx by bytes",
		"classic requeue into a full queue", "classic overtaking", "classic late expiry", "classic prefetch reached",
		"classic maxlen", "classic expired", "classic rejected",
		"classic discards maxlen", "classic discards expired", "classic discards rejected",
		"classic queue expired", "classic policy change",

		"quorum drop-head by length", "quorum drop-head by bytes",
		"quorum reject-publish", "quorum refusal within the limit", "quorum publishers released",
		"quorum maxlen", "quorum expired", "quorum rejected", "quorum delivery_limit",
		"quorum discards maxlen", "quorum discards expired", "quorum discards rejected", "quorum discards delivery_limit",
		"quorum requeue to the tail", "quorum queue expired", "quorum policy change",

		"stream retention by bytes", "stream retention by age", "stream reader overtaken", "stream policy change",

		"dead letter chain", "dead letter cycle", "repeated death", "dead letter unroutable", "dead letter refused",
		"dead letter confirmed", "dead letter held", "dead letter retried",
		"publish unroutable", "nacked but queued elsewhere", "alternate exchange", "consumer timeout",
	})
}

func reach(t *testing.T, profile sim.Profile, missing []string) {
	t.Helper()
	for seed := 0; seed < 1000 && len(missing) > 0; seed++ {
		types := typeMixes[seed%len(typeMixes)].types
		seen := rapid.Custom(func(t *rapid.T) map[string]int { return runPair(t, profile, types) }).Example(seed)
		missing = slices.DeleteFunc(missing, func(rule string) bool { return seen[rule] > 0 })
	}
	assert.Empty(t, missing, "no case reached these")
}

// A pair is the simulator and the model, put through the same steps.
type pair struct {
	t        *rapid.T
	sim      *Broker
	model    model.Broker
	channels [clientCount]*model.Channel
	start    time.Time
	topology
}

// runPair plays one case, and returns the rules that it reached.
func runPair(t *rapid.T, profile sim.Profile, types []string) map[string]int {
	p := &pair{t: t, sim: New(t, sim.WithProfile(profile)), topology: drawTopology(t, types...)}
	if p.model.Is43 = profile == sim.RabbitMQ43; p.model.Is43 {
		p.adaptTo43(t)
	}
	p.start = p.sim.Now()
	if rarely(t, "policy first") {
		p.setPolicy(t)
	}
	p.declare(t, p.sim)
	for _, kind := range p.kinds {
		p.model.DeclareExchange(kind, kind, p.exchangeArgs(kind))
	}
	for _, name := range p.names {
		p.model.DeclareQueue(name, p.args[name])
	}
	for _, b := range p.bindings {
		p.model.Bind(b)
	}

	burst := rapid.SliceOfN(p.sim.traffic().operation(), 1, 6)
	traffic := func(t *rapid.T) {
		for _, op := range burst.Draw(t, "operations") {
			p.do(op)
		}
	}
	t.Repeat(map[string]func(*rapid.T){
		// rapid picks among the names evenly.
		"1 traffic": traffic, "2 traffic": traffic, "3 traffic": traffic, "4 traffic": traffic, "5 traffic": traffic,
		"6 wait":      p.wait,
		"7 redeclare": p.redeclare,
		"8 administer": func(t *rapid.T) {
			oneOf(p.setPolicy, p.setPolicy, p.deletePolicy, p.setPolicy, p.deleteQueue).Draw(t, "action")(t)
		},
	})
	return p.model.Seen
}

// wait stops on a deadline or just short of it, where an error of a millisecond shows.
func (p *pair) wait(t *rapid.T) {
	next := p.model.UntilNextDeadline()
	if next > time.Hour || next > 5*time.Second && !sometimes(t, "long wait") {
		next = oneOf(time.Second, 2*time.Second).Draw(t, "wait")
	}
	p.do(Operation{verb: advance, duration: next - time.Millisecond})
	if oneOf(true, true, false).Draw(t, "reach the deadline") {
		p.do(Operation{verb: advance, duration: time.Millisecond})
	}
}

// redeclare renews a queue, or brings back one that has gone.
func (p *pair) redeclare(t *rapid.T) {
	name := oneOf(p.names...).Draw(t, "queue")
	gone := !slices.Contains(p.model.Queues(), name)
	require.NoError(t, p.sim.DeclareQueue(name, p.args[name]))
	p.model.DeclareQueue(name, p.args[name])
	for _, b := range p.bindings {
		if gone && !b.ToExchange && b.Destination == name {
			bind(t, p.sim, b)
			p.model.Bind(b)
		}
	}
	p.compareQueues()
}

func (p *pair) deleteQueue(t *rapid.T) {
	name := oneOf(p.names...).Draw(t, "queue")
	_, err := p.sim.DeleteQueue(name)
	require.NoError(t, err)
	p.model.DeleteQueue(name)
	p.do(Operation{})
}

func (p *pair) setPolicy(t *rapid.T) {
	policy := p.drawPolicy(t)
	setPolicy(t, p.sim, policy)
	p.model.SetPolicy(policy)
	p.do(Operation{})
}

func (p *pair) deletePolicy(t *rapid.T) {
	name, operator := oneOf("p1", "p2").Draw(t, "name"), sometimes(t, "operator")
	remove := p.sim.DeletePolicy
	if operator {
		remove = p.sim.DeleteOperatorPolicy
	}
	p.same("reply code", p.model.DeletePolicy(name, operator), replyCode(remove(name)))
	p.do(Operation{})
}

func replyCode(err error) int {
	var refusal *sim.Error
	switch {
	case errors.As(err, &refusal):
		return int(refusal.Code)
	case err != nil:
		return -1
	}
	return 0
}

// do carries out an operation on both, and compares all that clients saw.
func (p *pair) do(op Operation) {
	if p.onlyStreams {
		op.message.Headers = nil
	}
	r := p.sim.apply(op)
	p.same("reply code", p.mirror(r), replyCode(r.err))
	for i, ch := range p.channels {
		if ch == nil {
			continue
		}
		var received []model.Delivery
		for _, got := range r.received {
			if got.client == i {
				d := p.translate(got.Delivery)
				d.Consumer, d.Tag = got.consumer, int(got.Tag)
				received = append(received, d)
			}
		}
		var consumers []string
		for _, c := range p.sim.clients[i].consumers {
			consumers = append(consumers, c.tag)
		}
		p.same("closing of a channel", ch.Closed(), p.sim.clients[i].ch == nil)
		p.same("consumers", ch.Consumers(), consumers)
		p.sameDeliveries("deliveries", ch.Received(), received)
	}
	p.compareQueues()
}

// mirror does to the model what was done to the simulator, and returns the reply code.
func (p *pair) mirror(r result) (code int) {
	switch r.verb {
	case "":
		return 0
	case advance:
		p.model.Advance(r.duration)
		return 0
	case purge:
		n, code := p.model.Purge(r.name)
		p.same("messages purged", n, r.purged)
		return code
	}
	if ch := p.channels[r.client]; ch == nil || ch.Closed() {
		p.channels[r.client] = p.model.Channel()
	}
	ch := p.channels[r.client]
	switch r.verb {
	case publish:
		m := p.translate(sim.Delivery{Message: r.message, Exchange: r.name, RoutingKey: r.key}).Message
		_, acked := ch.Publish(m)
		p.same("nack", !acked, r.outcome.Nacked)
	case get:
		return ch.Get(r.name, r.autoAck)
	case consume:
		ch.Prefetch = r.n
		return ch.Consume(r.name, r.consumer, r.autoAck, r.args)
	case cancel:
		ch.Cancel(r.consumer)
	case ack, requeue, reject:
		how := map[verb]model.Settlement{ack: model.Ack, requeue: model.Requeue, reject: model.Reject}[r.verb]
		ch.Settle(int(r.tag), r.multiple, how)
	case recoverAll:
		ch.Recover()
	case closeChannel:
		ch.Close()
	}
	return 0
}

func (p *pair) compareQueues() {
	var names []string
	queues := p.sim.Queues()
	for _, q := range queues {
		names = append(names, q.Name)
	}
	p.same("queues", slices.Sorted(slices.Values(p.model.Queues())), slices.Sorted(slices.Values(names)))
	for _, q := range queues {
		peeked, err := p.sim.Peek(q.Name)
		require.NoError(p.t, err)
		var ready []model.Delivery
		for _, d := range peeked {
			ready = append(ready, p.translate(d))
		}
		p.sameDeliveries("ready messages of "+q.Name, p.model.Ready(q.Name), ready)
		p.same("ready count of "+q.Name, len(ready), q.Ready)
		p.same("unacked count of "+q.Name, p.model.Unacked(q.Name), q.Unacked)
	}
}

func (p *pair) same(what string, want, got any) {
	if !reflect.DeepEqual(want, got) {
		p.t.Fatalf("%s:\n    model: %+v\nsimulator: %+v", what, want, got)
	}
}

// sameDeliveries shows only the first difference, since a whole list is unreadable.
func (p *pair) sameDeliveries(what string, want, got []model.Delivery) {
	want = visible(want)
	for i := range min(len(want), len(got)) {
		if !reflect.DeepEqual(want[i], got[i]) {
			p.same(fmt.Sprintf("%s, at %d", what, i), want[i], got[i])
		}
	}
	p.same("number of "+what, len(want), len(got))
}

// visible leaves what a client can see of the model's deliveries.
func visible(deliveries []model.Delivery) []model.Delivery {
	for i, d := range deliveries {
		deaths := slices.Clone(d.Deaths)
		for i := range deaths {
			deaths[i].Time = deaths[i].Time.Truncate(time.Second)
		}
		deliveries[i].Message = model.Message{
			Exchange: d.Exchange, Key: d.Key, Body: d.Body, Headers: d.Headers,
			Priority: d.Priority, Expiration: d.Expiration, Deaths: deaths,
			FirstDeath: d.FirstDeath, LastDeath: d.LastDeath,
		}
	}
	return deliveries
}

// translate puts one of the simulator's deliveries in the model's terms. A header
// that it does not know stays in Headers, and shows as a difference.
func (p *pair) translate(d sim.Delivery) model.Delivery {
	headers := maps.Clone(d.Headers)
	take := func(key string) any {
		defer delete(headers, key)
		return headers[key]
	}
	summary := func(prefix string) (death model.Summary) {
		death.Queue, _ = take(prefix + "queue").(string)
		death.Reason, _ = take(prefix + "reason").(string)
		death.Exchange, _ = take(prefix + "exchange").(string)
		return death
	}
	out := model.Delivery{Redelivered: d.Redelivered, Offset: -1, Message: model.Message{
		Exchange: d.Exchange, Key: d.RoutingKey, Body: string(d.Body),
		Priority: int(d.Priority), Expiration: lifetime(d.Expiration),
		FirstDeath: summary("x-first-death-"), LastDeath: summary("x-last-death-"),
	}}
	if n, ok := take("x-delivery-count").(int64); ok {
		out.Count = int(n)
	}
	if n, ok := take("x-acquired-count").(int64); ok {
		out.Acquired = int(n)
	}
	if n, ok := take("x-stream-offset").(int64); ok {
		out.Offset = int(n)
	}
	if take("x-death") != nil {
		deaths, err := dlx.Deaths(d.Headers)
		require.NoError(p.t, err)
		for _, death := range deaths {
			out.Deaths = append(out.Deaths, model.Death{
				Queue: death.Queue, Reason: string(death.Reason), Count: int(death.Count),
				Exchange: death.Exchange, Key: death.RoutingKeys[0],
				Time: death.Time.Sub(p.start), Expiration: lifetime(death.OriginalExpiration),
			})
		}
	}
	if len(headers) > 0 {
		out.Headers = headers
	}
	return out
}

func lifetime(expiration string) time.Duration {
	if ms, err := strconv.Atoi(expiration); err == nil {
		return time.Duration(ms) * time.Millisecond
	}
	return model.Never
}
