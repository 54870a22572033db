package model

import (
	"cmp"
	"slices"
	"time"
)

// recordOverhead is what a message costs in a segment beyond its body, if it has
// no headers. The model does not weigh headers.
const recordOverhead = 160

type stream struct {
	*queue
	segmentLimit  int64      // fixed at declaration
	segments      []*segment // oldest first, never empty
	nextOffset    int
	hasPublishers bool
	readers       []*reader
	retainAt      time.Duration
}

type segment struct{ records []record }

type record struct {
	Delivery
	written time.Duration
}

func (s *segment) size() (n int64) {
	for _, r := range s.records {
		n += int64(len(r.Body)) + recordOverhead
	}
	return n
}

// A reader keeps its segment open, and can finish it after retention removed it.
type reader struct {
	*consumer
	open *segment
	from int
}

func (q *stream) configure(s settings) {
	q.settings = s
	q.retain()
}

func (q *stream) current() *segment { return q.segments[len(q.segments)-1] }

func (q *stream) enqueue(m Message, from publisher) bool {
	q.hasPublishers = q.hasPublishers || from != nil
	opens := q.current().size() >= q.segmentLimit
	if opens {
		q.segments = append(q.segments, &segment{})
		if q.hasPublishers {
			q.nextOffset++ // a snapshot of the publishers' sequence numbers
		}
	}
	// A stream stores the properties as they were published.
	for _, d := range m.Deaths {
		m.Expiration = min(m.Expiration, d.Expiration)
	}
	s := q.current()
	s.records = append(s.records, record{Delivery{Message: m, Offset: q.nextOffset}, q.broker.now})
	q.nextOffset++
	if opens {
		q.retain()
	}
	// A channel wakes its readers by descending consumer tag.
	slices.SortFunc(q.readers, func(a, b *reader) int { return cmp.Compare(b.tag, a.tag) })
	for _, r := range q.readers {
		q.read(r)
	}
	return true
}

func (q *stream) retain() {
	total := func() (n int64) {
		for _, s := range q.segments {
			n += s.size()
		}
		return n
	}
	for len(q.segments) > 1 && total() > q.maxBytes {
		q.broker.saw("stream retention by bytes")
		q.segments = q.segments[1:]
	}
	for len(q.segments) > 1 {
		records := q.segments[0].records
		if q.broker.now-records[len(records)-1].written <= q.maxAge {
			break
		}
		q.broker.saw("stream retention by age")
		q.segments = q.segments[1:]
	}
	q.retainAt = Never
	if q.maxAge != Never && len(q.segments) > 1 {
		q.retainAt = q.broker.now + time.Hour
	}
}

func (q *stream) records() (all []record) {
	for _, s := range q.segments {
		all = append(all, s.records...)
	}
	return all
}

func (q *stream) consume(c *consumer) {
	r := &reader{consumer: c, open: q.segments[0], from: q.nextOffset}
	records := q.records()
	switch start := c.args["x-stream-offset"].(type) {
	case int64:
		r.from = int(start)
	case string:
		switch {
		case start == "next" || len(records) == 0:
		case start == "first":
			r.from = 0
		case start == "last":
			r.from = records[len(records)-1].Offset
		default:
			since := q.broker.now - parseAge(start)
			if i := slices.IndexFunc(records, func(r record) bool { return r.written >= since }); i >= 0 {
				r.from = records[i].Offset
			}
		}
	}
	q.readers = append(q.readers, r)
	q.read(r)
}

func (q *stream) read(r *reader) {
	for r.hasCredit() {
		if i := slices.IndexFunc(r.open.records, func(rec record) bool { return rec.Offset >= r.from }); i >= 0 {
			r.from = r.open.records[i].Offset + 1
			r.deliver(r.open.records[i].Delivery, nil)
			continue
		}
		if r.open == q.current() {
			return
		}
		at := slices.Index(q.segments, r.open) // -1 leads to the oldest one left
		if at < 0 && q.segments[0].records[0].Offset > r.from+1 {
			q.broker.saw("stream reader overtaken")
		}
		r.open = q.segments[at+1]
	}
}

func (q *stream) settle(group []*unacked, _ Settlement, _ bool) {
	c := group[0].by
	c.channel.forget(group...)
	for _, r := range q.readers {
		if r.consumer == c {
			q.read(r)
		}
	}
}

func (q *stream) cancel(c *consumer) {
	q.readers = filter(q.readers, func(r *reader) bool { return r.consumer != c })
}

func (q *stream) release(ch *Channel) {
	q.readers = filter(q.readers, func(r *reader) bool { return r.channel != ch })
}

func (q *stream) ready() (all []Delivery) {
	for _, r := range q.records() {
		all = append(all, r.Delivery)
	}
	return all
}

func (q *stream) timers() []timer        { return []timer{{q.retainAt, rankMessages, q.retain}} }
func (q *stream) get(*Channel, bool) int { return 540 }
func (q *stream) purge()                 {}
func (q *stream) redeclared()            {}
