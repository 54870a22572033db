package stream

import (
	"iter"
	"sort"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A log is a list of segments, never empty. Only the last one is written to.
type log struct {
	segments  []*segment
	next      uint64 // the offset of the next record
	count     int
	size      int64 // on disk
	bodyBytes int64
}

type segment struct {
	number  int
	first   uint64 // its first offset, which may be that of a bookkeeping record
	records []record
	size    int64
}

type record struct {
	msg    *message.Message
	offset uint64
	at     queue.Time
}

func (r *record) delivery() queue.Delivery {
	return queue.Delivery{Entry: queue.Entry{Msg: r.msg, Seq: r.offset, Deadline: clock.Never}, FromStream: true}
}

func (l *log) current() *segment { return l.segments[len(l.segments)-1] }

// roll opens a segment. Once the stream has had a publisher, each begins with a
// record of the publishers, which uses up an offset.
func (l *log) roll(bookkeeping bool) {
	l.segments = append(l.segments, &segment{number: l.current().number + 1, first: l.next})
	if bookkeeping {
		l.next++
	}
}

func (l *log) write(now queue.Time, m *message.Message) *record {
	s, size := l.current(), diskSize(m)
	s.records = append(s.records, record{m, l.next, now})
	s.size += size
	l.size += size
	l.bodyBytes += int64(len(m.Body))
	l.next++
	l.count++
	return &s.records[len(s.records)-1]
}

func (l *log) removeOldest(cause *queue.Setting, fx *queue.Effects) {
	s := l.segments[0]
	l.segments[0], l.segments = nil, l.segments[1:]
	l.size -= s.size
	l.count -= len(s.records)
	for i := range s.records {
		l.bodyBytes -= int64(len(s.records[i].msg.Body))
		fx.Removed(queue.Trimmed, s.records[i].delivery().Entry, cause)
	}
}

// A cursor is a reader's place. It keeps its segment open, even after retention has removed it.
type cursor struct {
	segment *segment
	index   int
}

// seek returns the place of the first record that has reached a point, or the end.
func (l *log) seek(reached func(*record) bool) cursor {
	s := l.segments[sort.Search(len(l.segments)-1, func(i int) bool {
		records := l.segments[i].records
		return reached(&records[len(records)-1])
	})]
	return cursor{s, sort.Search(len(s.records), func(i int) bool { return reached(&s.records[i]) })}
}

// peek returns the record at the cursor, or nil at the end of the log. From the
// end of a segment it moves on to the next that still exists.
func (l *log) peek(c *cursor) *record {
	if c.index == len(c.segment.records) {
		if c.segment == l.current() {
			return nil
		}
		*c = cursor{segment: l.segments[max(0, c.segment.number+1-l.segments[0].number)]}
	}
	return &c.segment.records[c.index]
}

func (l *log) all() iter.Seq[queue.Delivery] {
	return func(yield func(queue.Delivery) bool) {
		for c := (cursor{segment: l.segments[0]}); ; c.index++ {
			if r := l.peek(&c); r == nil || !yield(r.delivery()) {
				return
			}
		}
	}
}
