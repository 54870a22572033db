package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

// This file explains what a client misses because a queue or an exchange was deleted, with its bindings.

// A deletion is remembered until the name is declared again.
type deletion struct {
	of       queue.Resource
	at       engine.Time
	why      engine.Why
	bindings []op.Bind
}

func (d *deletion) String() string {
	text := fmt.Sprintf("%s %q was deleted at %v", d.of.Kind, d.of.Name, d.at)
	switch {
	case d.why == engine.Abandoned && d.of.Kind == "exchange":
		return text + ", as " + lastBindingGone
	case d.why != 0:
		return text + ", as " + endings[d.why]
	}
	return text
}

// A lostBinding went with something that has been declared again since, and has not been made again itself.
type lostBinding struct {
	op.Bind
	with *deletion
}

// mostLost bounds the lost bindings of one exchange, which each publish to it looks through.
const mostLost = 32

func (w *Warnings) rememberDeletion(ev *engine.Event, kind, name string, bindings []*engine.Binding) {
	const watched = 1000 // nothing says that a name will not come back, so the map needs a bound
	if strings.HasPrefix(name, "amq.") || ev.Why == engine.VHostDeleted || ev.Why == 0 && (kind == "exchange" || len(bindings) == 0) {
		return
	}
	if len(w.deletions) >= watched {
		clear(w.deletions)
	}
	d := &deletion{of: queue.Resource{Kind: kind, Name: name, VHost: ev.Place.VHost}, at: ev.At, why: ev.Why}
	for _, b := range bindings[:min(len(bindings), mostLost)] {
		if b.ToQueue() != nil {
			d.bindings = append(d.bindings, b.Op())
		}
	}
	put(&w.deletions, d.of, d)
}

func exchangeIn(vhost, name string) queue.Resource {
	return queue.Resource{Kind: "exchange", Name: name, VHost: vhost}
}

func (w *Warnings) followDeclare(r queue.Resource) {
	d := w.deletions[r]
	if d == nil {
		return
	}
	delete(w.deletions, r)
	for _, b := range d.bindings {
		if from := exchangeIn(r.VHost, b.Source); len(w.lostBindings[from]) < mostLost {
			put(&w.lostBindings, from, append(w.lostBindings[from], lostBinding{b, d}))
		}
	}
}

// followBind takes any binding between the same two ends for the one that the client wants now.
func (w *Warnings) followBind(v *engine.VHost, b op.Bind) {
	w.dropLost(exchangeIn(v.Name, b.Source), b.Destination)
	// What a client misses between its declare and its bind is no mistake of its own.
	if t := w.tallies.find(CodeBindingLost, v.Queue(b.Destination)); t != nil && t.source == b.Source {
		t.count = 0
	}
}

func (w *Warnings) dropLost(from queue.Resource, destination string) {
	if rest := slices.DeleteFunc(w.lostBindings[from], func(b lostBinding) bool { return b.Destination == destination }); len(rest) > 0 {
		w.lostBindings[from] = rest
	} else {
		delete(w.lostBindings, from)
	}
}

// checkLostBindings looks for a queue that a publish would have reached through one.
func (w *Warnings) checkLostBindings(ev *engine.Event, v *engine.VHost) {
	m, unrouted := ev.Msg, ev.Fate == engine.Unroutable || ev.Fate == engine.Returned
	if v == nil || v.Exchange(m.Exchange) == nil || !unrouted && ev.Fate != engine.Routed {
		return
	}
	x := v.Exchange(m.Exchange)
	for _, b := range w.lostBindings[exchangeIn(v.Name, m.Exchange)] {
		q, kind := v.Queue(b.Destination), x.RoutesAs()
		matches := kind == exchange.Fanout || kind == exchange.Direct && b.Key == m.Key || kind == exchange.Topic && topicMatches(b.Key, m.Key) || unrouted && !byKey(x)
		if q == nil || !matches {
			continue
		}
		t := w.tallies.of(CodeBindingLost, q)
		if t.count > 0 && !unrouted || !unrouted && slices.Contains(x.Reaches(m), q) {
			continue
		}
		why := fmt.Sprintf("queue %q was not bound again with the key %q after %v", q.Name, b.Key, b.with)
		if unrouted {
			ev.Detail = cmp.Or(ev.Detail, &engine.Detail{})
			ev.Detail.Note = &engine.Note{Text: why}
		}
		if t.count == 0 {
			cause := fmt.Sprintf("at %v, message %s to exchange %q did not reach %q: %s", ev.At, Label(m), x.Name, q.Name, why)
			t.count, t.source = 1, x.Name
			t.words = func(int) (string, string) { return cause, "bind the queue again each time that you declare it" }
		}
	}
}

var notFound = regexp.MustCompile(`(?s)^404 NOT_FOUND - no (queue|exchange) '(.*)' in vhost '`)

// deletionBehind returns the deletion that nobody asked for and that has led to an error, or nil.
func (w *Warnings) deletionBehind(err error, vhost string) *deletion {
	if parts := notFound.FindStringSubmatch(err.Error()); parts != nil {
		if d := w.deletions[queue.Resource{Kind: parts[1], Name: parts[2], VHost: vhost}]; d != nil && d.why != 0 {
			return d
		}
	}
	return nil
}

// checkGone is for a publish or a bind. A 404 for anything else may be how a client asks what exists.
func (w *Warnings) checkGone(ev *engine.Event) {
	if d := w.deletionBehind(ev.Detail.Err, ev.Place.VHost); d != nil && d.of.Kind == "exchange" {
		w.addFor(Object{Kind: "exchange", Name: d.of.Name}, CodeExchangeGone, *ev.Place, d.of.Name,
			fmt.Sprintf("at %v, a client was refused with 404: %v", ev.At, d), "declare the exchange durable, and not auto-delete")
	}
}

// checkReplyTo explains a request that is published on a channel with no consumer of the replies.
func (w *Warnings) checkReplyTo(ev *engine.Event, v *engine.VHost) {
	if !strings.HasSuffix(ev.Detail.Err.Error(), "fast reply consumer does not exist") {
		return
	}
	why := "a request with amq.rabbitmq.reply-to must be published on the very channel that consumes it, and "
	if ch := v.ReplyChannel(); ch != nil {
		why += fmt.Sprintf("that is channel %d of %q", ch.Number, ch.Conn().Name)
	} else {
		why += "no channel does"
	}
	ev.Detail.Note = &engine.Note{Text: why}
	w.add(CodeReplyChannel, *ev.Place, "", fmt.Sprintf("at %v, message %s was refused with 406: %s", ev.At, Label(ev.Msg), why),
		"consume amq.rabbitmq.reply-to with auto-ack first, and then publish on that channel")
}
