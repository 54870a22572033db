package host

import (
	"cmp"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// A consumer may act just after it acknowledges, and one with auto-ack gives no
// sign at all. These are the moments that AwaitConsumers allows for each.
const (
	graceAfterAck = 2 * time.Millisecond
	graceAutoAck  = 10 * time.Millisecond
)

// Clients is the [Adapter] of a server: it keeps the server's clients in step with the test.
type Clients struct {
	host     *Host
	drain    func()
	patience time.Duration
	woken    chan struct{} // tells AwaitConsumers to check again

	// Guarded by the host's lock.
	awaited map[*Recipient]struct{} // those with deliveries since AwaitConsumers last returned
	grace   time.Duration           // how long it is to wait for what it cannot see
	// Open counts the deliveries whose consumers may yet publish in answer, even after they have settled.
	Open int
}

// NewClients returns an adapter that waits at most patience at each deadline.
// drain hands the engine all that the clients have written.
func NewClients(h *Host, patience time.Duration, drain func()) *Clients {
	return &Clients{host: h, drain: drain, patience: patience, woken: make(chan struct{}, 1), awaited: map[*Recipient]struct{}{}}
}

// Drain implements [Adapter].
func (c *Clients) Drain() { c.drain() }

// AwaitConsumers implements [Adapter].
func (c *Clients) AwaitConsumers() {
	c.drain()
	unsettled, grace := c.check()
	if !unsettled && grace == 0 {
		return
	}
	limit := time.NewTimer(c.patience)
	defer limit.Stop()
	for pause := grace; unsettled || pause > 0; pause = max(pause, grace) {
		woken, paused := c.woken, (<-chan time.Time)(nil)
		if !unsettled {
			woken, paused, pause = nil, time.After(pause), 0
		}
		select {
		case <-woken:
		case <-paused:
			c.drain()
		case <-limit.C:
			c.drain()
			c.giveUp()
			return
		}
		unsettled, grace = c.check()
	}
}

// check reports whether a consumer has yet to answer, and the grace that
// deliveries since the last call ask for.
func (c *Clients) check() (unsettled bool, grace time.Duration) {
	c.host.Lock()
	defer c.host.Unlock()
	grace, c.grace = c.grace, 0
	for r := range c.awaited {
		if r.unsettled() && !r.overdue && !r.channel.Conn().Waits(false) {
			return true, grace
		}
		r.stopWaiting()
	}
	return false, grace
}

func (c *Clients) giveUp() {
	c.host.Lock()
	defer c.host.Unlock()
	c.grace = 0
	var late []*engine.Queue
	for r := range c.awaited {
		if r.overdue = r.unsettled(); r.overdue && c.patience > 0 && r.queue != nil && !r.reported {
			r.reported, late = true, append(late, r.queue)
		}
		r.stopWaiting()
	}
	slices.SortFunc(late, func(a, b *engine.Queue) int { return cmp.Compare(a.Name, b.Name) })
	for _, q := range late {
		c.host.Warn(explain.GaveUp(q, c.host.Now(), c.patience))
	}
}

// Patience returns how long it waits at one deadline.
func (c *Clients) Patience() time.Duration { return c.patience }

// Followed says that so many deliveries have had their answer: a publish, or a way back into a queue.
// It needs the lock.
func (c *Clients) Followed(deliveries int) { c.Open = max(c.Open-deliveries, 0) }

// Wake has a waiting AwaitConsumers check again.
func (c *Clients) Wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
}

// A Recipient is what Clients knows of one channel. Its methods need the lock.
type Recipient struct {
	clients     *Clients
	channel     *engine.Channel
	delivered   uint64        // the tag of the last delivery to a consumer
	passed      uint64        // deliveries up to this tag are no longer waited for
	uncommitted bool          // it has answered in a transaction that is still open
	queue       *engine.Queue // of the last delivery that needs an answer
	reported    bool          // it has been warned of
	overdue     bool          // it let the time run out, and has not caught up since
}

// Recipient begins to follow a channel.
func (c *Clients) Recipient(ch *engine.Channel) Recipient { return Recipient{clients: c, channel: ch} }

// Delivered notes a delivery to a consumer.
func (r *Recipient) Delivered(d *engine.Delivery, from *engine.Queue) {
	c := r.clients
	if c.Open++; r.delivered == r.passed {
		c.awaited[r] = struct{}{}
	}
	if r.delivered = d.Tag; !d.Consumer.AutoAck {
		r.queue = from
	}
	switch {
	case d.Consumer.AutoAck:
		c.grace = graceAutoAck
	case !r.overdue:
		c.grace = max(c.grace, graceAfterAck)
	}
}

// Answered follows a settlement, or the end of a transaction.
func (r *Recipient) Answered(endsTransaction bool) {
	r.uncommitted = r.channel.Transactional() && !endsTransaction
	if !r.unsettled() {
		r.overdue = false
		r.clients.Wake()
	}
}

// Closed lets go of a channel that is ending.
func (r *Recipient) Closed() {
	r.stopWaiting()
	r.clients.Wake()
}

func (r *Recipient) unsettled() bool { return r.uncommitted || r.channel.UnackedAfter(r.passed) }

func (r *Recipient) stopWaiting() {
	r.passed = r.delivered
	delete(r.clients.awaited, r)
}
