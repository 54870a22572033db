package model

import (
	"math"
	"slices"
	"time"
)

// Never is a time or a lifetime that does not end. Times count from the
// broker's start.
const Never = time.Duration(math.MaxInt64)

// after adds a lifetime to a time without overflowing.
func after(t, d time.Duration) time.Duration {
	if d == Never {
		return Never
	}
	return t + d
}

// Message is the part of a message that queue rules look at.
type Message struct {
	Exchange, Key         string
	Body                  string
	Headers               Table
	Priority              int
	Expiration            time.Duration // Never if the message has none
	Deaths                []Death       // the latest first
	FirstDeath, LastDeath Summary

	// failures counts rejections and lost consumers on quorum queues. It is
	// invisible until the message is dead-lettered into another quorum queue.
	failures int
	// properties is the size of the content header's properties, as published.
	properties int
}

// Death is one entry of x-death.
type Death struct {
	Queue, Reason string
	Exchange, Key string
	Count         int
	Time          time.Duration
	Expiration    time.Duration
}

// Summary is the x-first-death-* or the x-last-death-* headers.
type Summary struct{ Queue, Reason, Exchange string }

// Delivery is a message as a client gets it.
type Delivery struct {
	Message
	Consumer    string // empty for a get
	Tag         int
	Redelivered bool
	Count       int // x-delivery-count, or 0
	Acquired    int // x-acquired-count, or 0
	Offset      int // x-stream-offset, or -1
}

// died returns the message with one more death in its history.
func (m Message) died(queue, reason string, now time.Duration) Message {
	death := Death{Queue: queue, Reason: reason, Exchange: m.Exchange, Key: m.Key, Time: now, Expiration: m.Expiration}
	var others []Death
	for _, d := range m.Deaths {
		if d.Queue == queue && d.Reason == reason {
			death = d
		} else {
			others = append(others, d)
		}
	}
	death.Count++
	m.LastDeath = Summary{queue, reason, m.Exchange}
	if len(m.Deaths) == 0 {
		m.FirstDeath = m.LastDeath
	}
	m.Deaths = append([]Death{death}, others...)
	m.Expiration = Never
	return m
}

// cycles reports whether entering the queue would close a lap in which no
// client rejected the message.
func (m Message) cycles(queue string) bool {
	for _, d := range m.Deaths {
		if d.Reason == "rejected" {
			return false
		}
		if d.Queue == queue {
			return true
		}
	}
	return false
}

// entry is a message inside a classic or quorum queue.
type entry struct {
	Message
	arrival  int // grows with each arrival at the queue
	deadline time.Duration
	returns  int
}

func totalBytes(entries []*entry) (n int64) {
	for _, e := range entries {
		n += int64(len(e.Body))
	}
	return n
}

func without[T comparable](s []T, v T) []T {
	return slices.DeleteFunc(slices.Clone(s), func(x T) bool { return x == v })
}

func filter[T any](s []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(s), func(x T) bool { return !keep(x) })
}
