package explain

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// This file has the ways in which a stream is taken for a queue.

// checkHeaders is for a message as it was sent, since a stream's own events have what it stored.
func (w *Warnings) checkHeaders(m *message.Message, targets []*engine.Queue) {
	for _, q := range targets {
		if name, found := q.Type.FindHeader(m, queue.HeaderDropped); found && w.isNew(CodeStreamHeader, *q.Place, "dropped") {
			w.add(CodeStreamHeader, *q.Place, "dropped",
				fmt.Sprintf("stream %q drops the header %q of message %s, as it keeps a table or an array only under a name that begins with x-", q.Name, name, Label(m)),
				"begin its name with x-, or send its parts as plain headers")
		}
	}
}

func (w *Warnings) warnUnstorable(ev *engine.Event) {
	outcome := "closes the publisher's connection with 541"
	if ev.Lost {
		outcome = "crashes the queue or exchange that passed it on"
	}
	w.add(CodeStreamHeader, *ev.Place, "decimal",
		fmt.Sprintf("stream %q did not store message %s, as its header %q has a decimal: RabbitMQ %s", ev.Place.Name, Label(ev.Msg), ev.Detail.Header, outcome),
		"send the number as text, or as an integer")
}

func (w *Warnings) warnStreamRequeue(q *engine.Queue, m *message.Message) {
	if w.isNew(CodeStreamRequeue, *q.Place, "") {
		w.add(CodeStreamRequeue, *q.Place, "",
			fmt.Sprintf("a reader of stream %q asked to requeue message %s, which acts as an ack: the message does not come again", q.Name, Label(m)),
			"retry it in the reader, or subscribe again with its offset as x-stream-offset")
	}
}

// checkOffset warns of a reader that starts beyond the end of a stream, until the stream gets that far.
func (w *Warnings) checkOffset(c *engine.Consumer) {
	const year2001 = 1_000_000_000 // in seconds since 1970
	offset, isInt := field.Int(c.Args["x-stream-offset"])
	log, isLog := c.Queue.Machine().(interface{ NextOffset() uint64 })
	if !isInt || !isLog || offset < 0 || uint64(offset) <= log.NextOffset() {
		return
	}
	t, name := w.tallies.of(CodeStreamOffset, c.Queue), c.Queue.Name
	t.count, t.words = 1, func(int) (cause, fix string) {
		if uint64(offset) <= log.NextOffset() {
			return "", ""
		}
		fix = `start at an offset that the stream has, or at "next"`
		if offset >= year2001 {
			fix = `give a time as an AMQP timestamp, or as an age such as "1h"`
		}
		return fmt.Sprintf("a reader of stream %q has x-stream-offset=%d, and gets nothing, not even new messages: an integer is a position, and the next message gets %d",
			name, offset, log.NextOffset()), fix
	}
}

func lintRetention(q *engine.Queue, w *Warnings) {
	limit, segment := q.Config.Get(queue.MaxLengthBytes), q.Config.Get(queue.SegmentSize)
	if limit != nil && segment != nil && limit.Int(0) < segment.Int(0) {
		w.add(CodeStreamRetention, *q.Place, "",
			fmt.Sprintf("stream %q grows past its limit (%s), as it removes only whole segments, and a segment is larger (%s)", q.Name, limit, segment),
			"declare a new stream whose x-stream-max-segment-size-bytes is a fraction of the limit")
	}
}
