package explain

import (
	"fmt"
	"maps"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// Observe implements [engine.Observer]. It raises the warnings that an event calls for.
func (w *Warnings) Observe(e *engine.Engine, ev *engine.Event, in *engine.Involved) {
	switch ev.Kind { // the events of a message that goes its usual way must cost next to nothing
	case engine.Published:
		if ev.Detail != nil {
			w.checkPublished(e, ev)
		}
		if len(w.lostBindings) > 0 {
			w.checkLostBindings(ev, e.VHost(ev.Place.VHost))
		}
	case engine.Sent:
		w.followPublish(ev, in.Channel, in.Targets)
		if ev.Msg.Rest != nil {
			w.checkHeaders(ev.Msg, in.Targets)
		}
	case engine.Enqueued:
		if ev.Msg.Priority != 0 || len(w.priorities) > 0 {
			w.followPriority(in.Queue, ev.Msg)
			w.checkDeadline(ev, in.Queue)
		}
		if ev.Why == engine.Behind {
			w.warnBlockedTTL(ev)
		}
	case engine.Delivered:
		if !ev.AutoAck {
			w.followDelivery(ev, in.Channel)
		}
		if ev.Msg == w.overtaker {
			w.checkEager(ev, in.Channel, in.Queue)
		}
		if len(w.handovers) > 0 && w.handovers[in.Queue] {
			w.checkHandover(ev, in.Channel, in.Queue)
		}
	case engine.Acked:
		if len(w.requeues) > 0 {
			w.forgetRequeues(in.Queue, ev.Msg)
		}
	default:
		w.observeRare(e, ev, in)
	}
}

func (w *Warnings) observeRare(e *engine.Engine, ev *engine.Event, in *engine.Involved) {
	switch ev.Kind {
	case engine.Refused, engine.CycleDropped:
		w.checkEvent(ev)
	case engine.Discarded:
		if ev.Why == engine.Unstorable {
			w.warnUnstorable(ev)
		}
	case engine.Died, engine.Retried, engine.StillHeld:
		if ev.Kind == engine.Died && ev.Why == engine.Overflowed {
			w.checkDropped(ev, in.Queue)
		}
		w.checkHeaders(ev.Msg, in.Targets)
		if ev.Fate == engine.NoExchange && ev.Why != engine.ReturnedTooOften {
			break
		}
		w.checkEvent(ev)
		w.followHeld(ev, in.Queue)
		w.followLetter(ev, in.Queue, in.Targets)
	case engine.Released:
		if ev.Lost {
			w.delayedLost(ev)
		}
		w.checkHeaders(ev.Msg, in.Targets)
		w.followReturn(nil, ev.Msg, in.Targets)
	case engine.GivenBack:
		if ev.Why == engine.Rejected {
			w.forgetRequeues(in.Queue, ev.Msg)
		} else if in.Queue.Type.Log {
			w.warnStreamRequeue(in.Queue, ev.Msg)
		} else {
			w.countRequeue(in.Queue, ev.Msg)
		}
	case engine.Configured:
		w.checkArguments(in.Queue, e.Types())
		w.checkSettings(in.Queue)
	case engine.QueueDeleted:
		w.checkExpired(ev)
		delete(w.priorities, ev.Place)
		delete(w.requeues, ev.Place)
		delete(w.handovers, in.Queue)
		w.rememberDeletion(ev, "queue", ev.Place.Name, in.Queue.Inbound())
	case engine.ExchangeDeleted:
		w.rememberDeletion(ev, "exchange", in.Exchange.Name, in.Exchange.Bindings())
	case engine.QueueDeclared:
		w.followDeclare(queue.Resource{Kind: "queue", Name: ev.Place.Name, VHost: ev.Place.VHost})
	case engine.ExchangeDeclared:
		w.followDeclare(exchangeIn(ev.Place.VHost, ev.Detail.Op.(op.DeclareExchange).Name))
	case engine.Bound:
		if b := ev.Detail.Op.(op.Bind); !b.ToExchange && len(w.lostBindings) > 0 {
			w.followBind(e.VHost(ev.Place.VHost), b)
		}
	case engine.OpRefused:
		if _, binds := ev.Detail.Op.(op.Bind); binds {
			w.checkGone(ev)
		}
		w.checkRefusal(ev, in.Channel.VHost(), e.Profile())
	case engine.ConsumerCancelled:
		if ev.Why == 0 {
			w.followCancel(in.Queue)
		}
	case engine.PrefetchSet:
		w.followPrefetch(in.Channel)
	case engine.ConsumerStarted:
		w.forgetUnusedPrefetch(in.Channel)
		w.checkConsumer(in.Channel.Consumer(ev.Consumer), e.Types())
	case engine.ChannelClosed:
		ev.Detail.Note = w.blame(in.Channel, ev.Detail.Err)
	case engine.ChannelEnded:
		w.countRequeueAtClose(in.Channel)
		w.rememberUnacked(in.Channel)
		delete(w.prefetches, in.Channel)
	case engine.ConnectionEnded:
		w.clients.forget(in.Conn)
	case engine.VHostEnded:
		delete(w.unackedAtClose, ev.Place.VHost)
		maps.DeleteFunc(w.deletions, func(r queue.Resource, _ *deletion) bool { return r.VHost == ev.Place.VHost })
		maps.DeleteFunc(w.lostBindings, func(r queue.Resource, _ []lostBinding) bool { return r.VHost == ev.Place.VHost })
	case engine.Fault:
		if ev.Why == engine.MemoryLimit {
			w.checkMemory(e, ev)
		}
	case engine.Denied:
		w.checkDenied(ev)
	case engine.PluginMissed:
		w.pluginOff(ev)
	}
}

func (w *Warnings) checkPublished(e *engine.Engine, ev *engine.Event) {
	switch {
	case ev.Fate == engine.Invalid:
		if d := w.deletionBehind(ev.Detail.Err, ev.Place.VHost); d != nil {
			ev.Detail.Note = &engine.Note{Text: d.String()}
		}
		w.checkGone(ev)
		w.checkReplyTo(ev, e.VHost(ev.Place.VHost))
	case ev.Detail.Via != nil:
		w.checkExchangeType(ev)
	case ev.Fate == engine.Unroutable, ev.Fate == engine.Routed:
		w.checkMiss(ev)
	}
}

// checkEvent raises the warning that a refusal or a death calls for, if any.
func (w *Warnings) checkEvent(ev *engine.Event) {
	raise := func(code, fix string) {
		if w.isNew(code, *ev.Place, "") {
			w.add(code, *ev.Place, "", fmt.Sprintf("at %v, message %s: %s", ev.At, Label(ev.Msg), explain(ev)), fix)
		}
	}
	switch {
	case ev.Fate == engine.Looping, ev.Fate == engine.OutOfMemory:
		w.checkRunaway(ev)
	case ev.Fate == engine.Silent && wasDelayed(ev.Msg):
		w.delayedLost(ev)
	case ev.Kind == engine.CycleDropped:
		raise(CodeCycle, fixCycle)
	case ev.Fate == engine.Silent && ev.Msg.Dead():
		raise(CodeRefusedLetter, "raise the target's limit, or dead-letter from a quorum queue with x-dead-letter-strategy=at-least-once")
	case ev.Fate == engine.Silent:
		raise(CodeUnseenRefusal, "publish with confirms, outside a transaction, and handle each nack")
	case ev.Kind == engine.Died && ev.Fate == engine.MissingExchange:
		raise(CodeMissingDLX, fixMissingDLX)
	case ev.Kind == engine.Died && ev.Fate == engine.Unroutable:
		raise(CodeUnroutableLetter, fixUnroutableLetter)
	}
	if ev.Why == engine.StillBlocked {
		raise(CodeStillBlocked, "have the publisher open a new channel, or let the queue drain before you change its policy")
	}
	if ev.Kind == engine.Died && ev.Why == engine.ReturnedTooOften && ev.Cause.Source == queue.FromDefault {
		raise(CodeDefaultLimit, "set x-delivery-limit on purpose (-1 is no limit), and give the queue a dead-letter exchange")
	}
}

const (
	fixCycle            = "have a consumer reject or republish the message on each lap, as expiry and overflow alone cannot loop"
	fixMissingDLX       = "declare the exchange, or correct x-dead-letter-exchange"
	fixUnroutableLetter = "bind a queue that the dead letter matches; it keeps its own key unless x-dead-letter-routing-key is set"
)

func (w *Warnings) warnBlockedTTL(ev *engine.Event) {
	if w.isNew(CodeBlockedTTL, *ev.Place, "") {
		w.add(CodeBlockedTTL, *ev.Place, "",
			fmt.Sprintf("a message in %q waits behind one that lives longer, and cannot expire until it reaches the head", ev.Place.Name),
			"use one queue for each delay, with x-message-ttl")
	}
}

func (w *Warnings) checkExpired(ev *engine.Event) {
	if n := ev.Detail.Messages; ev.Why == engine.Unused && n > 0 {
		w.add(CodeExpiredWithContent, *ev.Place, "",
			fmt.Sprintf("queue %q expired (%s) with %s in it: nothing is dead-lettered then, and publishing does not count as use",
				ev.Place.Name, ev.Cause, count(n, "message")),
			"make x-expires longer than any message stays, or keep a consumer on the queue")
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
