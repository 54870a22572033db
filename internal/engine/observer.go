package engine

// An Observer is told of each event as it happens, in the middle of its operation, and so
// sees the broker as it is then. It may inspect the engine, but not act on it. The event
// and the targets are valid during the call.
type Observer interface {
	Observe(e *Engine, ev *Event, in *Involved)
}

// Involved has what an event concerns. The trace does not keep it, or it would keep closed connections alive.
type Involved struct {
	// Conn is set on ConnectionEnded.
	Conn *Conn
	// Channel is set on Sent, Delivered, Acked, GivenBack, ConsumerStarted, PrefetchSet, OpRefused, ChannelClosed and ChannelEnded.
	Channel *Channel
	// Queue is set on Enqueued, Delivered, Acked, GivenBack, Died, Retried, Configured, ConsumerCancelled and QueueDeleted.
	Queue *Queue
	// Exchange is set on ExchangeDeleted, and still has its bindings.
	Exchange *Exchange
	// Targets, on Sent, Died, Retried and Released, are the queues that the message is routed to.
	Targets []*Queue
}

// An observation is what the observer is shown. The engine has one, so that events stay off the heap.
type observation struct {
	event    Event
	involved Involved
}

// record traces an event, and shows it to the observer.
func (e *Engine) record(ev *Event) { e.recordIn(ev, nil, nil) }

// recordIn is record with the event's channel and queue, either of which may be nil.
func (e *Engine) recordIn(ev *Event, ch *Channel, q *Queue) {
	e.shown.involved.Channel, e.shown.involved.Queue = ch, q
	ev.At, ev.large = e.Now(), ev.Msg != nil && ev.Msg.Footprint() >= largeMessage
	if ev.beginsDelay() {
		e.delays++
	}
	if ev.Lost {
		e.addLoss(ev)
	}
	traced := e.trace.add(ev, &e.shown.event)
	e.options.Observer.Observe(e, traced, &e.shown.involved)
	if e.verbose { // with any note of the observer's
		e.report.Events = append(e.report.Events, *traced)
	}
}

// recordRouted is record for a message that is routed from a queue, or if that is nil from an exchange.
func (e *Engine) recordRouted(ev *Event, from *Queue, targets []*Queue) {
	e.shown.involved.Targets = targets
	e.recordIn(ev, nil, from)
	e.shown.involved.Targets = nil
}

// announce shows the observer an event that is not traced.
func (e *Engine) announce(ev *Event, in Involved) {
	e.shown = observation{*ev, in}
	e.shown.event.At = e.Now()
	e.options.Observer.Observe(e, &e.shown.event, &e.shown.involved)
	e.shown = observation{}
}

// announceSent is announce for the one such event that every publish has, which it builds in place.
func (ch *Channel) announceSent(p *publish) {
	e, s := ch.e, &ch.e.shown
	s.event = Event{}
	s.event.At, s.event.Kind, s.event.Place, s.event.Msg, s.event.Detail = e.Now(), Sent, &ch.v.place, p.msg, p.detail
	s.involved = Involved{Channel: ch, Targets: p.queues}
	e.options.Observer.Observe(e, &s.event, &s.involved)
	s.involved.Targets = nil
}

type noObserver struct{}

func (noObserver) Observe(*Engine, *Event, *Involved) {}
