package model

import (
	"slices"
	"time"
)

const (
	retryInterval = 180 * time.Second
	maxInFlight   = 32
)

// A forwarder dead-letters at least once: it holds each dead letter of a quorum
// queue until every target has confirmed it.
type forwarder struct {
	source  *quorum
	held    []*heldLetter // oldest first
	retryAt time.Duration
	// filling takes the dead letters of the source's current command.
	filling, sending *burst
}

// A burst is the rejected or returned messages of one command. They are all on
// their way before a quorum queue that took the first can block their sender.
type burst struct{ admitted []*quorum }

type heldLetter struct {
	Message   // as it was in the queue
	reason    string
	inFlight  bool
	burst     *burst        // nil unless it is about to go out in one
	dead      *Message      // with its death recorded, once first sent
	sentAt    time.Duration // Never while no target has been found
	confirmed []string
}

func (f *forwarder) hold(m Message, reason string) {
	f.source.broker.saw("quorum " + reason)
	h := &heldLetter{Message: m, reason: reason, sentAt: Never}
	if reason != "expired" && len(f.held) < maxInFlight {
		h.burst = f.filling
	}
	f.held = append(f.held, h)
	f.launch()
}

func (f *forwarder) launch() {
	b := f.source.broker
	for _, h := range f.held[:min(len(f.held), maxInFlight)] {
		if !h.inFlight {
			h.inFlight = true
			b.deadLetters = append(b.deadLetters, func() { f.send(h) })
		}
	}
}

func (f *forwarder) send(h *heldLetter) {
	q, b := f.source, f.source.broker
	if h.dead == nil {
		dead := h.died(q.name, h.reason, b.now)
		h.dead = &dead
	}
	m, targets := b.deadLetterRoute(*h.dead, q.deadLetter)
	done := len(h.confirmed) > 0 && len(b.route(m)) == 0
	targets = filter(targets, func(t *queue) bool { return !slices.Contains(h.confirmed, t.name) })
	if len(targets) > 0 {
		h.sentAt, done = b.now, true
	}
	f.sending, h.burst = h.burst, nil
	for _, t := range targets {
		if t.enqueue(m, f) {
			h.confirmed = append(h.confirmed, t.name)
		} else {
			done = false
		}
	}
	if !done {
		b.saw("dead letter held")
		f.retryAt = min(f.retryAt, b.now+retryInterval)
		return
	}
	b.saw("dead letter confirmed")
	if f.held = without(f.held, h); len(f.held) == 0 {
		f.retryAt = Never
	}
	f.launch()
	q.checkout()
}

// retry sends again what had no target, or was refused a whole interval ago.
func (f *forwarder) retry() {
	b := f.source.broker
	for _, h := range f.held {
		if h.dead != nil && (h.sentAt == Never || h.sentAt+retryInterval <= b.now) {
			b.saw("dead letter retried")
			b.deadLetters = append(b.deadLetters, func() { f.send(h) })
		}
	}
}

func (f *forwarder) timer() timer {
	return timer{f.retryAt, rankRetry, func() {
		f.retryAt += retryInterval
		f.retry()
	}}
}
