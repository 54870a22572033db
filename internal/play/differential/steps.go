package differential

import (
	"fmt"
	"slices"
)

// act writes that many moves, the first of them a publish.
func (g *generator) act(moves int) {
	g.publish()
	for range moves - 1 {
		w := pick(g, g.workers...)
		switch n := g.rand.IntN(100); {
		case g.cyclic && g.chance(15):
			g.lap()
		case n < 26:
			g.publish()
		case n < 38:
			g.line("%s: get %s %s", w.name, w.queue.name, g.maybe(15, "auto-ack=true"))
		case n < 47:
			g.consume(w)
		case n < 73:
			g.settle(w)
		case n < 81:
			g.leave(w)
		case n < 88:
			g.policy()
		case n < 91:
			g.transaction(w)
		case n < 96:
			g.line("inspect %s", g.someQueue().name)
		default:
			g.line("%s %s", pick(g, "purge", "drain", "drain"), g.someQueue().name)
		}
	}
}

// lap rejects a message from each queue in turn, which takes one round a cycle.
func (g *generator) lap() {
	for _, q := range g.queues {
		g.line("r: get %s", q.name)
		g.line("r: reject")
	}
}

func (g *generator) publish() {
	if g.chance(8) {
		g.line("tx: tx-select")
		g.line("tx: %s", g.publishStep())
		g.line("tx: %s", pick(g, "tx-commit", "tx-commit", "tx-commit", "tx-rollback"))
		return
	}
	g.line("%s %s", g.maybe(20, "p:"), g.publishStep())
}

func (g *generator) publishStep() string {
	q := *pick(g, g.queues[:g.sources]...)
	step := "publish " + q.name
	bodies, toAll := pick(g, 1, 1, 2, 2, 3, 4), g.sources > 1 && g.chance(30)
	// The next publish would race with a dead letter that comes back or, after
	// one queue's nack, with a quorum queue's block.
	if g.cyclic || toAll && (g.queues[0].quorum || g.queues[1].quorum) {
		bodies = 1
	}
	for range bodies {
		g.serial++
		step += fmt.Sprint(" m", g.serial)
	}
	if toAll {
		step += " exchange=all"
		q.acceptsZero = g.queues[0].acceptsZero && g.queues[1].acceptsZero
	}
	if ttl, ok := g.ttl(&q); ok {
		step += g.maybe(45, "expiration=%d", ttl)
	}
	return step + g.maybe(40, "priority=%d", pick(g, 1, 2, 5, 9)) + g.maybe(25, "size=%d", pick(g, 5, 10, 15, 25)) +
		g.maybe(15, "delivery-mode=2") + g.maybe(5, "mandatory=true")
}

func (g *generator) consume(w *worker) {
	if g.chance(80) {
		global := !w.queue.quorum && !w.inTx && g.chance(15)
		w.shares = w.shares || global
		g.line("%s: prefetch %d %s", w.name, pick(g, 1, 1, 2, 3), either(global, "global=true", ""))
	}
	g.serial++
	name := fmt.Sprint("c", g.serial)
	w.consumers = append(w.consumers, name)
	// A single active consumer of a quorum queue that closes its channel while
	// giving way to a higher priority stays behind in RabbitMQ, and swallows messages.
	ranked := either(w.queue.quorum && w.queue.single, 0, 15)
	g.line("%s: consume %s %s %s %s", w.name, name, w.queue.name,
		g.maybe(8, "auto-ack=true"), g.maybe(ranked, "x-priority=%d", pick(g, -1, 1, 5)))
}

func (g *generator) settle(w *worker) {
	if len(w.consumers) == 0 {
		for range pick(g, 1, 1, 2) {
			g.line("%s: get %s", w.name, w.queue.name)
		}
	}
	body := g.maybe(20, "m%d", max(1, g.serial-g.rand.IntN(4)))
	switch verb := pick(g, "ack", "nack", "nack", "reject"); verb {
	case "ack":
		g.line("%s: ack %s %s", w.name, body, g.maybe(30, "multiple=true"))
	case "nack":
		g.line("%s: nack %s %s %s", w.name, body, g.maybe(30, "multiple=true"), g.maybe(either(w.shares, 0, 65), "requeue=true"))
	default:
		g.line("%s: reject %s %s", w.name, body, g.maybe(either(w.shares, 0, 40), "requeue=true"))
	}
}

func (g *generator) leave(w *worker) {
	switch verb := pick(g, "cancel", "cancel", "recover", "close-channel", "disconnect"); {
	case verb == "cancel" && len(w.consumers) > 0:
		i := g.rand.IntN(len(w.consumers))
		g.line("%s: cancel %s", w.name, w.consumers[i])
		w.consumers = slices.Delete(w.consumers, i, i+1)
	case verb == "cancel" || verb == "recover":
		if w.shares {
			return
		}
		g.line("%s: recover", w.name)
	default:
		g.line("%s: %s", w.name, verb)
		*w = worker{name: w.name, queue: g.someQueue()}
	}
}

func (g *generator) transaction(w *worker) {
	if !w.inTx {
		w.inTx = true
		g.line("%s: tx-select", w.name)
	}
	g.settle(w)
	g.line("%s: %s", w.name, pick(g, "tx-commit", "tx-commit", "tx-commit", "tx-rollback"))
}

// policy sets, replaces or deletes a policy. Each has a priority of its own,
// since RabbitMQ leaves ties open.
func (g *generator) policy() {
	if len(g.policies) > 0 && g.chance(25) {
		g.line("delete-%s", pick(g, g.policies...))
		return
	}
	q, operator, priority := g.someQueue(), g.chance(25), g.rand.IntN(2)
	if q.quorum && !q.rejects && g.chance(15) && g.mayReject(q) { // for good: it outranks the others, and is never deleted
		g.line("operator-policy %s-rejects ^%[1]s$ priority=2 overflow=reject-publish max-length=%d", q.name, 1+g.rand.IntN(4))
		return
	}
	definition := g.settings(q, "", operator)
	if !operator && q.target != "" {
		definition += g.maybe(30, `dead-letter-exchange="" dead-letter-routing-key=%s`, q.target)
	}
	if definition == "" {
		definition = "max-length=2"
	}
	name := fmt.Sprint(either(operator, "operator-policy ", "policy "), q.name, "-", priority)
	g.policies = append(g.policies, name)
	g.line("%s ^%s$ priority=%d %s", name, q.name, priority, definition)
}
