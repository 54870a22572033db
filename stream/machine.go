package stream

import (
	"iter"
	"sort"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// retentionInterval is how often a stream with an age limit looks at its segments unprompted.
const retentionInterval = time.Hour

// machine is a stream. This file has its writing and retention; readers.go has its consumers.
type machine struct {
	resource    queue.Resource
	wording     queue.Wording
	start       time.Time
	segmentSize int64
	maxBytes    *queue.Setting
	maxAge      *queue.Setting

	log          log
	hadPublisher bool
	timer        queue.Time

	readers map[*queue.Consumer]*reader
	// waiting holds the readers that have credit and are at the end of the log.
	waiting []*reader
}

func (q *machine) Configure(now queue.Time, c queue.Config, fx *queue.Effects) {
	q.segmentSize = c.Get(queue.SegmentSize).Int(0)
	q.maxBytes, q.maxAge = c.Get(queue.MaxLengthBytes), c.Get(queue.MaxAge)
	q.retain(now, fx)
}

func (q *machine) Enqueue(now queue.Time, from queue.Publisher, m *message.Message, fx *queue.Effects) queue.Verdict {
	s := q.log.current()
	full := s.size >= q.segmentSize && len(s.records) > 0
	q.hadPublisher = q.hadPublisher || from.Channel != nil
	if full {
		q.log.roll(q.hadPublisher)
	}
	fx.Entered(q.log.write(now, stored(m)).delivery().Entry, nil, nil)
	q.wakeReaders(fx)
	if full {
		q.retain(now, fx)
	} else if q.timer != clock.Never && q.overBytes() { // now the next hourly check finds something
		q.timer -= (q.timer - now - 1).Truncate(retentionInterval)
	}
	return queue.Accepted
}

// retain removes whole segments, never the current one: first by bytes, then by
// the age of each one's newest message.
func (q *machine) retain(now queue.Time, fx *queue.Effects) {
	for q.overBytes() {
		q.log.removeOldest(q.maxBytes, fx)
	}
	q.timer = clock.Never
	age, limited := queue.ParseAge(q.maxAge.Text())
	for limited && len(q.log.segments) > 1 {
		records := q.log.segments[0].records
		if keepUntil := clock.After(records[len(records)-1].at, age); now <= keepUntil {
			// Of the hourly checks, only the first after that time finds anything.
			idle := (keepUntil - now).Truncate(retentionInterval)
			q.timer = clock.After(now+idle, retentionInterval)
			return
		}
		q.log.removeOldest(q.maxAge, fx)
	}
}

func (q *machine) overBytes() bool {
	return len(q.log.segments) > 1 && q.maxBytes != nil && q.log.size > q.maxBytes.Int(0)
}

func (q *machine) Wake(now queue.Time, fx *queue.Effects) { q.retain(now, fx) }

func (q *machine) Restart(now queue.Time, _ func(*message.Message) bool, fx *queue.Effects) {
	q.retain(now, fx)
}

func (q *machine) Get(queue.Time, *queue.Channel, bool, *queue.Effects) (queue.Delivery, bool, error) {
	return queue.Delivery{}, false, queue.Errorf(queue.NotImplemented, "basic.get not supported by stream queues %s", q.resource)
}

func (q *machine) Purge(queue.Time, *queue.Effects) (int, error) {
	return 0, queue.Errorf(queue.NotImplemented, "queue.purge not supported by stream queues %s", q.resource)
}

// Declared counts offsets, bookkeeping included, and no consumers.
func (q *machine) Declared(queue.Time) (messages, consumers int) {
	return int(q.log.next - q.log.segments[0].first), 0
}

// CheckDelete ignores both conditions, and reports no messages.
func (q *machine) CheckDelete(_, _ bool) (int, error) { return 0, nil }

func (q *machine) Stats() queue.Stats {
	return queue.Stats{
		Ready: q.log.count, ReadyBytes: q.log.bodyBytes, Deadline: q.timer, IdleSince: clock.Never,
	}
}

func (q *machine) Ready() iter.Seq[queue.Delivery] { return q.log.all() }

// NextOffset returns the offset that the next record gets.
func (q *machine) NextOffset() uint64 { return q.log.next }

// SegmentOf returns the number of the segment that holds an offset still in the log.
func (q *machine) SegmentOf(offset uint64) int {
	all := q.log.segments
	after := sort.Search(len(all), func(i int) bool { return all[i].first > offset })
	return all[after-1].number
}
