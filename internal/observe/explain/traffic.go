package explain

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// Observe implements [engine.Observer]. It raises the warnings that an event calls for.
func (w *Warnings) Observe(e *engine.Engine, ev *engine.Event, in *engine.Involved) {
	switch ev.Kind { // the events of a message that goes its usual way must cost next to nothing
	case engine.Published:
		if ev.Detail != nil {
			w.checkPublished(ev)
		}
	case engine.Sent:
		w.followPublish(ev, in.Channel, in.Targets)
	case engine.Enqueued:
		if ev.Msg.Priority != 0 || len(w.priorities) > 0 {
			w.followPriority(in.Queue, ev.Msg)
		}
		if ev.Why == engine.Behind {
			w.warnBlockedTTL(ev)
		}
	case engine.Delivered:
		if !ev.AutoAck {
			w.followDelivery(ev, in.Channel)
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
	case engine.Died, engine.Retried, engine.StillHeld:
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
		w.followReturn(nil, ev.Msg, in.Targets)
	case engine.GivenBack:
		if ev.Why == engine.Rejected {
			w.forgetRequeues(in.Queue, ev.Msg)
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
	case engine.PrefetchSet:
		w.followPrefetch(in.Channel)
	case engine.ConsumerStarted:
		w.forgetUnusedPrefetch(in.Channel)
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

func (w *Warnings) checkPublished(ev *engine.Event) {
	switch {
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
