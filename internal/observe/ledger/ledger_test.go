package ledger

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

var q = &engine.Place{VHost: "/", Name: "q"}

func follow(l *Ledger, m *message.Message, events ...engine.Event) *Message {
	l.Add(&engine.Event{Kind: engine.Published, Place: &engine.Place{VHost: "/"}, Msg: m, Fate: engine.Routed})
	for _, ev := range events {
		ev.Place, ev.Msg = q, m
		l.Add(&ev)
	}
	return l.Message(m.Number)
}

func TestWhatBecameOfAMessage(t *testing.T) {
	entered, delivered := engine.Event{Kind: engine.Enqueued}, engine.Event{Kind: engine.Delivered}
	held := engine.Event{Kind: engine.Died, Why: engine.Rejected, Fate: engine.Held}
	for name, tc := range map[string]struct {
		events  []engine.Event
		cause   Cause
		waiting int
	}{
		"acked":               {[]engine.Event{entered, delivered, {Kind: engine.Acked}}, "", 0},
		"back after a kill":   {[]engine.Event{entered, delivered, {Kind: engine.Acked}, {Kind: engine.Enqueued, Why: engine.Restored}}, "", 1},
		"requeued in a log":   {[]engine.Event{entered, delivered, {Kind: engine.Acked, Why: engine.NotRequeued}}, Rejected, 0},
		"nacked":              {[]engine.Event{{Kind: engine.Refused, Fate: engine.Nacked}}, Nacked, 0},
		"expired":             {[]engine.Event{entered, {Kind: engine.Died, Why: engine.Expired, Fate: engine.NoExchange}}, Expired, 0},
		"through a delay":     {[]engine.Event{entered, {Kind: engine.Died, Why: engine.Expired, Fate: engine.Routed}}, "", 0},
		"trimmed":             {[]engine.Event{entered, {Kind: engine.Trimmed}}, Expired, 0},
		"held as a letter":    {[]engine.Event{entered, delivered, held}, "", 1},
		"forwarded at last":   {[]engine.Event{entered, delivered, held, {Kind: engine.Retried, Fate: engine.Routed}}, Rejected, 0},
		"kept out of a cycle": {[]engine.Event{{Kind: engine.CycleDropped}}, Dropped, 0},
		"gone at a restart":   {[]engine.Event{entered, {Kind: engine.Discarded, Why: engine.NotPersistent}}, Transient, 0},
	} {
		m := follow(&Ledger{}, &message.Message{Number: 1}, tc.events...)
		cause, _ := m.Fate()
		assert.Equal(t, tc.cause, cause, name)
		assert.Equal(t, tc.waiting, m.In("q").Waiting, name)
	}
}

func TestPastItsBytesItKeepsWhatBecameOfEachMessage(t *testing.T) {
	var l Ledger
	body := make([]byte, maxBytes/2)
	var last *Message
	for n := range uint64(3) {
		m := &message.Message{Number: n + 1, Body: body, Rest: message.NewRest(&message.Properties{MessageID: string(rune('a' + n))}, nil)}
		l.Note(&point.Point{Name: point.Publish, VHost: "/", Msg: m}, point.Pass, 0)
		last = follow(&l, m, engine.Event{Kind: engine.Enqueued})
	}
	require.False(t, l.Whole())
	assert.Equal(t, 1, last.In("q").Waiting)
	assert.Equal(t, "c", last.Msg.ID())
	assert.Less(t, len(last.Msg.Body)+len(last.Point.Msg.Body), 1000)
	assert.Empty(t, last.Steps)

	l.Observe(&engine.Report{Requests: []engine.Request{{Op: op.Reset{}}}})
	assert.True(t, l.Whole())
	assert.Empty(t, l.Messages())
}
