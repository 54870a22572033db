package engine

import (
	"hash/crc32"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// replyTo is the pseudo-queue of direct reply-to. A channel that consumes from it
// gets an address of its own, which begins with this name and a dot.
const replyTo = "amq.rabbitmq.reply-to"

const replyAddressLength = len(replyTo+".") + 22 // as generateName makes it

// maxReplyBacklog is how many bytes may wait for a client before its replies are
// dropped. They have no queue to wait in, so they go past the connection's window.
const maxReplyBacklog = 64 << 20

type replyConsumer struct {
	queue.Consumer
	address string
}

func (ch *Channel) consumeReplies(tag string, flags op.Flags) error {
	switch {
	case !flags.Has(op.AutoAck):
		return queue.Errorf(queue.PreconditionFailed, "reply consumer cannot acknowledge")
	case ch.reply.address != "":
		return queue.Errorf(queue.PreconditionFailed, "reply consumer already set")
	}
	ch.reply = replyConsumer{queue.Consumer{Channel: &ch.forQueues, Tag: tag, AutoAck: true}, ch.e.generateName(replyTo + ".")}
	put(&ch.v.replies, ch.reply.address, ch)
	put(&ch.e.addresses, crc32.ChecksumIEEE([]byte(ch.reply.address)), true)
	ch.out.Consuming(&ch.reply.Consumer)
	return nil
}

func (ch *Channel) stopReplies() {
	delete(ch.v.replies, ch.reply.address)
	ch.reply.address = ""
}

func (ch *Channel) replyAddress() (string, error) {
	if ch.reply.address == "" {
		return "", queue.Errorf(queue.PreconditionFailed, "fast reply consumer does not exist")
	}
	return ch.reply.address, nil
}

// ReplyChannel returns the oldest channel that consumes direct replies, or nil.
func (v *VHost) ReplyChannel() *Channel {
	if len(v.replies) == 0 {
		return nil
	}
	return oldestFirst(v.replies)[0]
}

// declareReplyAddress is how a server asks whether its client is still there.
func (v *VHost) declareReplyAddress(name string) (Result, error) {
	if name != replyTo && v.replies[name] == nil {
		return Result{}, notFound(v.queueResource(name))
	}
	return Result{Name: name, Consumers: 1}, nil
}

// isReplyAddress reports whether a key is a reply address. That counts as a route even if
// its channel has gone; a name that only looks like one does not.
func (e *Engine) isReplyAddress(key string) bool {
	return len(key) == replyAddressLength && strings.HasPrefix(key, replyTo+".") && e.addresses[crc32.ChecksumIEEE([]byte(key))]
}

func (v *VHost) deliverReply(address string, m *message.Message) {
	place := &Place{v.Name, address}
	ch := v.replies[address]
	if ch == nil || ch.forQueues.Window.Used >= maxReplyBacklog {
		v.e.record(&Event{Kind: Discarded, Place: place, Msg: m, Why: NoReplyConsumer, Lost: true})
		return
	}
	ch.forQueues.Window.Add(m)
	ch.deliver(&Queue{Place: place}, &Delivery{Entry: queue.Entry{Msg: m}, Consumer: &ch.reply.Consumer})
}
