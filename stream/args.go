// Package stream simulates RabbitMQ's streams, as AMQP 0-9-1 clients see them.
// Use [Args] to build the arguments of one, for the simulator or for a real broker.
package stream

import (
	"strconv"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// Args builds the arguments of a stream. Each method returns a copy, and the
// zero value sets nothing. The broker checks the values at the declare.
type Args struct{ table map[string]any }

// Table returns the arguments, x-queue-type included, in a new table.
func (a Args) Table() map[string]any { return queue.With(a.table, queue.QueueType, name) }

func (a Args) with(key string, value any) Args { return Args{queue.With(a.table, key, value)} }

// MaxLengthBytes sets x-max-length-bytes. Retention removes whole segments,
// and never the one being written.
func (a Args) MaxLengthBytes(n int64) Args { return a.with(queue.MaxLengthBytes, n) }

// MaxSegmentSizeBytes sets x-stream-max-segment-size-bytes, which is 500,000,000 unless set.
func (a Args) MaxSegmentSizeBytes(n int64) Args { return a.with(queue.SegmentSize, n) }

// MaxAge sets x-max-age, rounded up to whole seconds. A redeclare compares it as
// text, which is in the largest of the units D, h, m and s that divides it.
func (a Args) MaxAge(d time.Duration) Args {
	n := int64(d / time.Second)
	if d%time.Second > 0 {
		n++
	}
	unit := "s"
	for _, next := range []struct {
		unit   string
		factor int64
	}{{"m", 60}, {"h", 60}, {"D", 24}} {
		if n == 0 || n%next.factor != 0 {
			break
		}
		n, unit = n/next.factor, next.unit
	}
	return a.with(queue.MaxAge, strconv.FormatInt(n, 10)+unit)
}

// ConsumerTimeout sets x-consumer-timeout, rounded up to whole milliseconds: a
// delivery unacknowledged for so long closes its channel.
func (a Args) ConsumerTimeout(d time.Duration) Args {
	return a.with(queue.ConsumerTimeout, queue.WholeMillis(d))
}
