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
	// Channel is set on Sent, Delivered, Acked, GivenBack, ConsumerStarted, PrefetchSet, ChannelClosed and ChannelEnded.
	Channel *Channel
	// Queue is set on Enqueued, Delivered, Acked, GivenBack, Died, Retried and Configured.
	Queue *Queue
	// Targets, on Sent, Died, Retried and Released, are the queues that the message is routed to.
	Targets []*Queue
}

// An observation is what the observer is shown. The engine has one, so that events stay off the heap.
type observation struct {
	event    Event
	involved Involved
}

// record traces an event, and shows it to the observer.
func (e *Engine) record(ev *Event) {
	e.observe(e.addToTrace(ev))
}

// recordIn is record with the event's channel and queue, either of which may be nil.
func (e *Engine) recordIn(ev *Event, ch *Channel, q *Queue) {
	e.shown.involved.Channel, e.shown.involved.Queue = ch, q
	e.observe(e.addToTrace(ev))
}

// recordRouted is record for a message that is routed from a queue, or if that is nil from an exchange.
func (e *Engine) recordRouted(ev *Event, from *Queue, targets []*Queue) {
	e.shown.involved.Targets = targets
	e.recordIn(ev, nil, from)
}

// announce shows the observer an event that is not traced.
func (e *Engine) announce(ev *Event, in Involved) {
	e.shown = observation{*ev, in}
	e.shown.event.At = e.Now()
	e.observe(&e.shown.event)
}

func (e *Engine) observe(ev *Event) {
	if o := e.options.Observer; o != nil {
		o.Observe(e, ev, &e.shown.involved)
	}
	e.shown.involved = Involved{}
}
