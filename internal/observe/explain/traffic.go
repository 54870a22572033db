package explain

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// Check raises the warnings that the events of an engine's report call for.
func (w *Warnings) Check(e *engine.Engine) {
	events := e.Report().Events
	for i := range events {
		switch ev := &events[i]; {
		case ev.Kind == engine.Configured:
			w.checkArguments(ev.Detail.Queue, e.Types())
			w.checkSettings(ev.Detail.Queue)
		case ev.Kind == engine.Noticed:
			if len(w.symptoms) < MaxWarnings {
				w.symptoms = append(w.symptoms, *ev)
			}
		case ev.Why == engine.MemoryLimit:
			w.checkMemory(e, ev)
		case ev.Fate == engine.Looping, ev.Fate == engine.OutOfMemory:
			w.checkRunaway(ev)
		case ev.Kind == engine.Denied:
			w.checkDenied(ev)
		case ev.Kind == engine.Slowed:
			w.add(CodeRequeueLoop, *ev.Place, "", fmt.Sprintf("at %v, a consumer of queue %q had given message %s back %d times with no pause, "+
				"which on RabbitMQ would keep a processor busy; from there on the simulator slows it down, so that time can pass",
				ev.At, ev.Place.Name, Label(ev.Msg), ev.Detail.Messages),
				"reject it without requeue into a queue with a TTL, or give up after some tries")
		case ev.Kind == engine.PluginMissed:
			w.pluginOff(ev)
		case ev.Kind == engine.Published && ev.Detail != nil && ev.Detail.Via != nil:
			w.checkPassage(ev)
		case ev.Kind == engine.Released && ev.Lost, ev.Fate == engine.Silent && wasDelayed(ev.Msg):
			w.delayedLost(ev)
		case ev.Why == engine.Behind:
			w.checkBehind(ev)
		case ev.Kind == engine.QueueDeleted && ev.Why == engine.Unused:
			w.checkExpired(ev)
		case ev.Msg != nil:
			w.checkEvent(ev)
		}
	}
}

// checkEvent raises the warning that an event calls for, if any.
func (w *Warnings) checkEvent(ev *engine.Event) {
	raise := func(code, fix string) {
		if w.wants(code, *ev.Place, "") {
			w.add(code, *ev.Place, "", fmt.Sprintf("at %v, message %s: %s", ev.At, Label(ev.Msg), explain(ev)), fix)
		}
	}
	switch {
	case ev.Kind == engine.Published && ev.Detail != nil && (ev.Fate == engine.Unroutable || ev.Fate == engine.Routed):
		w.checkMiss(ev)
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

func (w *Warnings) checkBehind(ev *engine.Event) {
	if w.wants(CodeBlockedTTL, *ev.Place, "") {
		w.add(CodeBlockedTTL, *ev.Place, "",
			fmt.Sprintf("a message in %q waits behind one that lives longer, and cannot expire until it reaches the head", ev.Place.Name),
			"use one queue for each delay, with x-message-ttl")
	}
}

func (w *Warnings) checkExpired(ev *engine.Event) {
	if n := ev.Detail.Messages; n > 0 {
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
