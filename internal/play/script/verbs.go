package script

import (
	"maps"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
)

// The actions of steps that are more, or other, than one operation.
type (
	// ListQueues names the queues without using them.
	ListQueues struct{}
	// Advance lets time pass.
	Advance struct{ By time.Duration }
	// Drain gets until the queue is empty.
	Drain struct{ op.Get }
	// Republish publishes a copy of the unsettled delivery that has the body.
	Republish struct{ op.Publish }
)

// Scope implements [op.Op].
func (ListQueues) Scope() op.Scope { return op.OnVHost }

// Scope implements [op.Op].
func (Advance) Scope() op.Scope { return op.OnVHost }

// verbs is the one table of steps. An operation is written with the first verb that fits it.
var verbs = []verb{
	define("inspect", func(c *coder, o *op.DeclareQueue) { c.word("QUEUE", &o.Name); c.implyFlag(&o.Flags, op.Passive) }),
	define("queue", func(c *coder, o *op.DeclareQueue) {
		c.word("NAME", &o.Name)
		c.flags(&o.Flags, op.Durable, op.AutoDelete|op.Exclusive)
		c.table(xKeys, &o.Args)
	}),
	define("queues", func(*coder, *ListQueues) {}),
	define("purge", func(c *coder, o *op.Purge) { c.word("QUEUE", &o.Queue) }),
	define("delete-queue", func(c *coder, o *op.DeleteQueue) {
		c.word("QUEUE", &o.Name)
		c.flags(&o.Flags, 0, op.IfUnused|op.IfEmpty)
	}),
	define("exchange", func(c *coder, o *op.DeclareExchange) {
		c.fits = c.fits && !o.Flags.Has(op.Passive)
		c.word("NAME", &o.Name)
		c.word("TYPE", &o.Kind)
		c.flags(&o.Flags, op.Durable, op.AutoDelete|op.Internal)
		c.table(allKeys, &o.Args)
	}),
	define("delete-exchange", func(c *coder, o *op.DeleteExchange) { c.word("NAME", &o.Name); c.flags(&o.Flags, 0, op.IfUnused) }),
	define("bind", func(c *coder, o *op.Bind) { binding(c, o, false) }),
	define("unbind", func(c *coder, o *op.Unbind) { binding(c, (*op.Bind)(o), false) }),
	define("bind-exchange", func(c *coder, o *op.Bind) { binding(c, o, true) }),
	define("unbind-exchange", func(c *coder, o *op.Unbind) { binding(c, (*op.Bind)(o), true) }),

	define("publish", func(c *coder, o *op.Publish) {
		c.word("KEY", &o.Key)
		c.body("BODY...", &o.Body)
		option(c, "exchange", text, &o.Exchange, "")
		c.flags(&o.Flags, 0, op.Mandatory)
		c.properties(&o.Properties)
	}),
	define("republish", func(c *coder, o *Republish) {
		c.word("KEY", &o.Key)
		c.word("BODY", new(string))
		option(c, "exchange", text, &o.Exchange, "")
		option(c, "expiration", text, &o.Properties.Expiration, "")
	}),
	define("get", func(c *coder, o *op.Get) { c.word("QUEUE", &o.Queue); c.flags(&o.Flags, 0, op.AutoAck); c.full() }),
	define("drain", func(c *coder, o *Drain) { c.word("QUEUE", &o.Queue); c.implyFlag(&o.Flags, op.AutoAck); c.full() }),
	define("prefetch", func(c *coder, o *op.Qos) { countWord(c, "N", &o.Prefetch); c.flags(&o.Flags, 0, op.Global) }),
	define("consume", func(c *coder, o *op.Consume) {
		c.word("CONSUMER", &o.Tag)
		c.word("QUEUE", &o.Queue)
		c.flags(&o.Flags, 0, op.AutoAck|op.Exclusive)
		c.full()
		c.table(xKeys, &o.Args)
	}),
	define("cancel", func(c *coder, o *op.Cancel) { c.word("CONSUMER", &o.Tag) }),
	define("ack", settlement),
	define("nack", func(c *coder, o *op.Nack) { settlement(c, (*op.Ack)(o)) }),
	define("reject", func(c *coder, o *op.Reject) { settlement(c, (*op.Ack)(o)) }),
	define("recover", func(c *coder, o *op.Recover) { c.flags(&o.Flags, op.Requeue, 0) }),
	define("tx-select", func(*coder, *op.TxSelect) {}),
	define("tx-commit", func(*coder, *op.TxCommit) {}),
	define("tx-rollback", func(*coder, *op.TxRollback) {}),
	define("close-channel", func(*coder, *op.CloseChannel) {}),
	define("disconnect", func(*coder, *op.Disconnect) {}),

	define("advance", func(c *coder, o *Advance) {
		word := o.By.String()
		c.word("DURATION", &word)
		o.By, _ = time.ParseDuration(word)
	}),
	define("policy", func(c *coder, o *op.SetPolicy) { setPolicy(c, o, false) }),
	define("operator-policy", func(c *coder, o *op.SetPolicy) { setPolicy(c, o, true) }),
	define("delete-policy", func(c *coder, o *op.DeletePolicy) { c.word("NAME", &o.Name); c.imply(&o.Operator, false) }),
	define("delete-operator-policy", func(c *coder, o *op.DeletePolicy) { c.word("NAME", &o.Name); c.imply(&o.Operator, true) }),

	define("drop-connections", func(*coder, *op.DropConnections) {}),
	define("refuse-connections", func(c *coder, o *op.RefuseConnections) { c.imply(&o.On, true) }),
	define("accept-connections", func(c *coder, o *op.RefuseConnections) { c.imply(&o.On, false) }),
	define("block-publishers", func(c *coder, o *op.BlockPublishers) { c.imply(&o.On, true) }),
	define("unblock-publishers", func(c *coder, o *op.BlockPublishers) { c.imply(&o.On, false) }),
	define("nack-next", func(c *coder, o *op.NackNext) { countWord(c, "COUNT", &o.Count) }),
	define("restart", func(*coder, *op.Restart) {}),
}

func binding(c *coder, o *op.Bind, toExchange bool) {
	destination, source := "QUEUE", "EXCHANGE"
	if c.imply(&o.ToExchange, toExchange); toExchange {
		destination, source = "DESTINATION", "SOURCE"
	}
	c.word(destination, &o.Destination)
	c.word(source, &o.Source)
	c.word("KEY", &o.Key)
	c.table(allKeys, &o.Args)
}

// settlement leaves the tag 0 for the player to choose, by the body if there is one.
func settlement(c *coder, o *op.Ack) {
	if c.syntax != nil {
		c.word("[BODY]", nil)
	}
	c.flags(&o.Flags, 0, op.Requeue|op.Multiple)
	number(c, "tag", integer, &o.Tag)
}

func setPolicy(c *coder, o *op.SetPolicy, operator bool) {
	c.imply(&o.Operator, operator)
	c.word("NAME", &o.Name)
	c.word("PATTERN", &o.Pattern)
	option(c, "apply-to", word, &o.ApplyTo, "queues")
	number(c, "priority", integer, &o.Priority)
	c.table(policyKeys, &o.Definition)
}

var verbsByName = func() map[string]*verb {
	all := map[string]*verb{}
	for i := range verbs {
		all[verbs[i].name] = &verbs[i]
	}
	return all
}()

// Verbs returns every verb, sorted.
func Verbs() []string { return slices.Sorted(maps.Keys(verbsByName)) }

// Op returns what a parsed step does. That of a publish has no body, as the step may have many.
func (s *Step) Op() op.Op { return verbsByName[s.Verb].read(s) }

// StepOf returns the step that does an operation, or nil if the format has none.
func StepOf(o op.Op) *Step {
	for i := range verbs {
		if s := verbs[i].write(o); s != nil {
			return s
		}
	}
	return nil
}
