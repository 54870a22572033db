package proptest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A view is one queue as clients can see it, without the broker's trace.
type view struct {
	sim.QueueInfo
	ready []sim.Delivery
	held  []sim.Delivery // unsettled by the drawn clients
	// shared says that the code under test consumes from it, or that it has
	// messages that no inspection shows: delayed ones, or those of a consumer that timed out.
	shared bool
	// padded says that its bytes include the properties.
	padded bool
}

func (b *Broker) inspect() (views []view) {
	for _, q := range b.Queues() {
		ready, err := b.Peek(q.Name)
		if err != nil {
			continue // the code under test has just deleted it
		}
		v := view{QueueInfo: q, ready: ready}
		consumers := 0
		for _, c := range b.clients {
			for _, u := range c.unsettled {
				if u.queue == q.Name {
					v.held = append(v.held, u.Delivery)
				}
			}
			for _, from := range c.consumers {
				if from.queue == q.Name {
					consumers++
				}
			}
		}
		v.shared = q.Consumers != consumers || q.Unacked != len(v.held) || q.Delayed > 0
		v.padded = q.Type == "quorum" && profile.All[b.Profile()].Rules.PropertiesCount
		views = append(views, v)
	}
	return views
}

func (b *Broker) checkInvariants(before []view, r result, after []view) error {
	// A consumer of the code under test can ack, requeue or publish to any queue
	// at any moment, so then two inspections cannot be compared.
	alone := !slices.ContainsFunc(slices.Concat(before, after), func(v view) bool { return v.shared })
	for _, now := range after {
		err := checkDropHead(now)
		if i := slices.IndexFunc(before, func(v view) bool { return v.Name == now.Name }); alone && i >= 0 {
			err = cmp.Or(err, checkCounts(now), checkRefusal(before[i], r, now), checkConservation(before[i], r, now))
		}
		if err != nil {
			return fmt.Errorf("queue %q %w", now.Name, err)
		}
	}
	for _, c := range b.clients {
		for _, from := range c.consumers {
			holds := len(slices.DeleteFunc(slices.Clone(c.unsettled), func(u receipt) bool { return u.consumer != from.tag }))
			if from.prefetch > 0 && holds > from.prefetch {
				return fmt.Errorf("consumer %s holds %d messages with a prefetch of %d", from.tag, holds, from.prefetch)
			}
		}
	}
	return nil
}

func checkCounts(v view) error {
	bytes := 0
	for _, d := range v.ready {
		bytes += len(d.Body)
	}
	if v.Ready != len(v.ready) || int(v.ReadyBytes) < bytes || int(v.ReadyBytes) > bytes && !v.padded {
		return fmt.Errorf("counts %d messages of %d bytes, but holds %d of %d", v.Ready, v.ReadyBytes, len(v.ready), bytes)
	}
	return nil
}

// excess returns how far a queue is over its limits on length and on bytes.
func excess(q sim.QueueInfo) (messages, bytes int64) {
	over := func(n int64, key string) int64 {
		if limit, ok := number(q, key); ok {
			return max(n-limit, 0)
		}
		return 0
	}
	return over(int64(q.Ready), "max-length"), over(q.ReadyBytes, "max-length-bytes")
}

func checkDropHead(v view) error {
	if messages, bytes := excess(v.QueueInfo); messages+bytes > 0 && !isStream(v.QueueInfo) && dropsHead(v.QueueInfo) {
		return fmt.Errorf("drops its head, but is over its limits by %d messages and %d bytes", messages, bytes)
	}
	return nil
}

// checkRefusal leaves out quorum queues, which overshoot by design.
func checkRefusal(was view, r result, now view) error {
	messagesBefore, bytesBefore := excess(was.QueueInfo)
	messages, bytes := excess(now.QueueInfo)
	if now.Type == "classic" && r.verb == publish && r.err == nil && (messages > messagesBefore || bytes > bytesBefore) {
		return fmt.Errorf("rejects publishes, but one took it over its limits by %d messages and %d bytes", messages, bytes)
	}
	return nil
}

// checkConservation compares the copies in a queue before and after an operation.
func checkConservation(was view, r result, now view) error {
	balance := map[string]int{}
	for _, d := range now.copies() {
		balance[identity(d)]++
	}
	for _, d := range was.copies() {
		balance[identity(d)]--
	}
	if !isStream(now.QueueInfo) { // reading a stream takes nothing out of it
		for _, got := range r.received {
			if got.queue == now.Name && got.autoAck {
				balance[identity(got.Delivery)]++
			}
		}
		for _, answered := range r.settled {
			if answered.queue == now.Name && (r.verb == ack || r.verb == reject) {
				balance[identity(answered.Delivery)]++
			}
		}
	}
	if r.verb == publish {
		fresh := identity(sim.Delivery{Message: r.message})
		if balance[fresh] == 1 {
			delete(balance, fresh)
		}
	}
	for _, d := range was.copies() {
		if balance[identity(d)] < 0 && !mayLose(now.QueueInfo, r, d) {
			return fmt.Errorf("lost %s", identity(d))
		}
	}
	for _, d := range slices.Concat(now.copies(), was.copies()) {
		if balance[identity(d)] > 0 && d.Headers["x-death"] == nil {
			return fmt.Errorf("has a copy too many of %s", identity(d))
		}
	}
	return nil
}

func (v view) copies() []sim.Delivery {
	if isStream(v.QueueInfo) {
		return v.ready
	}
	return slices.Concat(v.ready, v.held)
}

// identity tells copies apart by their body and by where they have died.
func identity(d sim.Delivery) string {
	id := fmt.Sprintf("%q", strings.TrimRight(string(d.Body), "~"))
	deaths, _ := dlx.Deaths(d.Headers) // a malformed header is no history
	for _, death := range deaths {
		id += fmt.Sprintf(" %s:%s:%d", death.Queue, death.Reason, death.Count)
	}
	return id
}

// mayLose reports whether RabbitMQ could have taken a message that no client finished with.
func mayLose(q sim.QueueInfo, r result, d sim.Delivery) bool {
	has := func(key string) bool { return q.Settings[key].Value != nil }
	if isStream(q) {
		return has("max-length-bytes") || has("max-age")
	}
	wentBack := slices.ContainsFunc(slices.Concat(r.settled, r.returned), func(u receipt) bool {
		return u.queue == q.Name && identity(u.Delivery) == identity(d)
	})
	return r.verb == purge && r.name == q.Name ||
		r.verb == restart && q.Type == "classic" && d.DeliveryMode != 2 ||
		has("message-ttl") || d.Expiration != "" ||
		dropsHead(q) && (has("max-length") || has("max-length-bytes")) ||
		q.Type == "quorum" && wentBack
}

func isStream(q sim.QueueInfo) bool { return q.Type == "stream" }

func dropsHead(q sim.QueueInfo) bool {
	mode := q.Settings["overflow"].Value
	return mode != "reject-publish" && (mode != "reject-publish-dlx" || q.Type == "quorum")
}

func number(q sim.QueueInfo, key string) (int64, bool) { return field.Int(q.Settings[key].Value) }
