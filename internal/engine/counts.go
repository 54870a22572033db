package engine

// A Counter is one of the things that the management API's message_stats count.
type Counter uint8

// The counters.
const (
	CountPublish Counter = iota
	CountConfirm
	CountReturned
	CountDropped
	CountDeliver
	CountDeliverNoAck
	CountGet
	CountGetNoAck
	CountGetEmpty
	CountRedeliver
	CountAck
	counters
)

// Counts are those of a channel, a queue or a virtual host since it was made.
type Counts [counters]uint64

// Add adds another's counts.
func (c *Counts) Add(other *Counts) {
	for i, n := range other {
		c[i] += n
	}
}

// count counts for the channel and its vhost, and for q unless that is nil.
func (ch *Channel) count(q *Queue, what Counter) {
	ch.Counts[what]++
	ch.v.Counts[what]++
	if q != nil {
		q.Counts[what]++
	}
}

func (ch *Channel) countPublish(x *Exchange, p *publish) {
	ch.count(nil, CountPublish)
	x.PublishedIn++
	x.PublishedOut += uint64(len(p.queues))
	for _, q := range p.queues {
		q.Counts[CountPublish]++
	}
	switch {
	case len(p.queues) > 0 || len(p.replies) > 0:
	case p.mandatory:
		ch.count(nil, CountReturned)
	default:
		ch.count(nil, CountDropped)
	}
}

func (ch *Channel) countDelivery(q *Queue, d *Delivery, autoAck bool) {
	switch {
	case d.Consumer != nil && autoAck:
		ch.count(q, CountDeliverNoAck)
	case d.Consumer != nil:
		ch.count(q, CountDeliver)
	case autoAck:
		ch.count(q, CountGetNoAck)
	default:
		ch.count(q, CountGet)
	}
	if d.Redelivered {
		ch.count(q, CountRedeliver)
	}
}
