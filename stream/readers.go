package stream

import (
	"cmp"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A stream consumer's arguments, and the header that its filter looks at.
const (
	offsetArgument     = "x-stream-offset"
	filterArgument     = "x-stream-filter"
	unfilteredArgument = "x-stream-match-unfiltered"
	filterHeader       = "x-stream-filter-value"
)

// A reader is one consumer's progress through the log.
type reader struct {
	*queue.Consumer
	cursor
	// from is the first offset that it wants, which may be yet to come.
	from    uint64
	waiting bool
}

func (q *machine) Consume(now queue.Time, c *queue.Consumer, fx *queue.Effects) error {
	r := &reader{Consumer: c}
	if err := q.place(now, r); err != nil {
		return err
	}
	switch {
	case c.Prefetch == 0:
		return queue.Errorf(queue.PreconditionFailed, cmp.Or(q.wording.StreamPrefetch, "consumer prefetch count is not set for stream %s"), q.resource)
	case c.AutoAck:
		return queue.Errorf(queue.NotImplemented, cmp.Or(q.wording.StreamAutoAck, "automatic acknowledgement not supported by stream %s"), q.resource)
	}
	if err := c.Channel.CheckNoLimit(q.resource); err != nil {
		return err
	}
	if q.readers == nil {
		q.readers = map[*queue.Consumer]*reader{}
	}
	q.readers[c] = r
	c.Credit = c.Prefetch
	q.read(r, fx)
	return nil
}

// place sets a new reader's cursor by its x-stream-offset.
func (q *machine) place(now queue.Time, r *reader) error {
	offset, set := r.Args[offsetArgument]
	text, _ := offset.(string)
	since := queue.Time(-1)
	if n, ok := field.Int(offset); ok {
		r.from = uint64(max(n, 0))
	} else if date, ok := offset.(time.Time); ok {
		since = date.Sub(q.start)
	} else if age, ok := queue.ParseAge(text); ok {
		since = now - age
	} else if text == "last" {
		r.from = max(q.log.next, 1) - 1
	} else if text == "next" || !set {
		r.from = q.log.next
	} else if text != "first" {
		return queue.Errorf(queue.PreconditionFailed, "invalid arg '%s' for %s: {invalid_stream_offset_arg,{%s,%s}}",
			offsetArgument, q.resource, field.TypeName(offset), field.Term(offset))
	}
	r.cursor = q.log.seek(func(rec *record) bool { return rec.offset >= r.from && rec.at >= since })
	return nil
}

// read sends a reader all that it has credit for.
func (q *machine) read(r *reader, fx *queue.Effects) {
	for r.Credit > 0 && !r.Stalled && !r.waiting {
		switch rec := q.log.peek(&r.cursor); {
		case rec == nil:
			r.waiting = true
			q.waiting = append(q.waiting, r)
		case rec.offset < r.from || !r.matchesFilter(rec):
			r.index++
		case r.Channel.Window.Full():
			fx.Stalled(r.Consumer)
		default:
			r.index++
			r.Credit--
			d := rec.delivery()
			d.Consumer = r.Consumer
			fx.Delivered(d)
		}
	}
}

// matchesFilter applies x-stream-filter. RabbitMQ's own filter may let more through.
func (r *reader) matchesFilter(rec *record) bool {
	filters, isList := r.Args[filterArgument].([]any)
	if one, ok := r.Args[filterArgument].(string); ok {
		filters = []any{one}
	} else if !isList {
		return true
	}
	value, labelled := rec.msg.Properties().Headers[filterHeader].(string)
	if !labelled {
		return r.Args[unfilteredArgument] == true
	}
	return slices.Contains(filters, any(value))
}

func (q *machine) wakeReaders(fx *queue.Effects) {
	woken := q.waiting
	q.waiting = make([]*reader, 0, len(woken))
	// A channel serves its consumers by descending tag, which shows in the delivery tags.
	slices.SortFunc(woken, func(a, b *reader) int {
		return cmp.Or(cmp.Compare(a.Channel.ID, b.Channel.ID), cmp.Compare(b.Tag, a.Tag))
	})
	for _, r := range woken {
		if q.readers[r.Consumer] == r {
			r.waiting = false
			q.read(r, fx)
		}
	}
}

// Settle only grants credit, however the deliveries were settled.
func (q *machine) Settle(_ queue.Time, deliveries []queue.Delivery, _ queue.Settlement, fx *queue.Effects) {
	if r := q.readers[deliveries[0].Consumer]; r != nil {
		r.Credit += len(deliveries)
		q.read(r, fx)
	}
}

func (q *machine) Resume(_ queue.Time, consumers []*queue.Consumer, fx *queue.Effects) {
	for _, c := range consumers {
		c.Stalled = false
		if r := q.readers[c]; r != nil {
			q.read(r, fx)
		}
	}
}

func (q *machine) Cancel(_ queue.Time, c *queue.Consumer, _ *queue.Effects) {
	delete(q.readers, c)
	if len(q.waiting) > 2*len(q.readers) { // or they would pile up until the next write
		q.waiting = slices.DeleteFunc(q.waiting, func(r *reader) bool { return q.readers[r.Consumer] != r })
	}
}

// Release redelivers nothing: a stream remembers no consumer.
func (q *machine) Release(now queue.Time, _ *queue.Channel, consumers []*queue.Consumer, _ []queue.Delivery, fx *queue.Effects) {
	for _, c := range consumers {
		q.Cancel(now, c, fx)
	}
}
