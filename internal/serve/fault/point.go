package fault

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// The frames that have plain names. The rest go by AMQP's.
const (
	publish   = "publish"
	confirm   = "confirm"
	delivery  = "delivery"
	commit    = "commit"
	commitOK  = "commit-ok"
	consume   = "basic.consume"
	consumeOK = "basic.consume-ok"
)

// frameNames has what a client sends under the method, and what the broker sends under its negative.
var frameNames = func() map[int64]string {
	names := map[int64]string{
		int64(wire.BasicPublish): publish, int64(wire.BasicAck): "ack", int64(wire.BasicNack): "nack", int64(wire.BasicReject): "reject",
		-int64(wire.BasicAck): confirm, -int64(wire.BasicNack): confirm, -int64(wire.BasicReturn): "return",
		-int64(wire.BasicDeliver): delivery, -int64(wire.BasicGetOK): delivery, -int64(wire.BasicGetEmpty): "basic.get-empty",
		int64(wire.BasicGet): "basic.get", -int64(wire.ExchangeUnbindOK): "exchange.unbind-ok", int64(wire.ExchangeUnbind): "exchange.unbind",
		-int64(wire.ConnectionBlocked): "connection.blocked", -int64(wire.ConnectionUnblocked): "connection.unblocked",
	}
	for id, name := range map[wire.ID]string{
		wire.ConnectionOpen: "connection.open", wire.ConnectionClose: "connection.close", wire.ConnectionUpdateSecret: "connection.update-secret",
		wire.ChannelOpen: "channel.open", wire.ChannelClose: "channel.close", wire.ChannelFlow: "channel.flow",
		wire.ExchangeDeclare: "exchange.declare", wire.ExchangeDelete: "exchange.delete", wire.ExchangeBind: "exchange.bind",
		wire.QueueDeclare: "queue.declare", wire.QueueBind: "queue.bind", wire.QueueUnbind: "queue.unbind",
		wire.QueuePurge: "queue.purge", wire.QueueDelete: "queue.delete",
		wire.BasicQos: "basic.qos", wire.BasicConsume: consume, wire.BasicCancel: "basic.cancel", wire.BasicRecover: "basic.recover",
		wire.ConfirmSelect: "confirm.select", wire.TxSelect: "tx.select", wire.TxCommit: commit, wire.TxRollback: "tx.rollback",
	} {
		names[int64(id)], names[-int64(id+1)] = name, name+"-ok"
	}
	for id, name := range map[wire.ID]string{
		wire.ConnectionStart: "connection.start", wire.ConnectionTune: "connection.tune",
		wire.ConnectionClose: "connection.close", wire.ChannelClose: "channel.close", wire.BasicCancel: "basic.cancel",
	} {
		names[-int64(id)], names[int64(id+1)] = name, name+"-ok"
	}
	return names
}()

// A Point is one frame in flight. A method and its content count as one.
type Point struct {
	// Frame and Target say what happens, and Nth counts the frames that they are the same for.
	Frame, Target string
	Nth           int
	At            time.Duration
	FromClient    bool

	Exchange string
	Queues   []string
	// Msg has the body and id of the message concerned, or is nil.
	Msg *message.Message

	conn        *engine.Conn // nil during the handshake
	consumer    string
	channel     uint16
	confirmed   bool // a publisher is told of a nack
	cancellable bool // a consumer is told of a cancel
}

// changing matches the parts of a name that may be others in the next run:
// what the broker generates, UUIDs, and long runs of digits, or of letters and digits.
var changing = regexp.MustCompile(`(amq\.gen|amq\.rabbitmq\.reply-to)[-.].*|(?i:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})|[[:alnum:]]{8,}`)

// madeUp matches the end of a temporary queue's name, which applications draw at random.
var madeUp = regexp.MustCompile(`([_.-])[[:alnum:]]{5,}$|^[[:alnum:]]{8,}$`)

var unfitForAName = regexp.MustCompile(`[^\pL\pN_.-]+`)

// steady returns a name as it can stand in that of a subtest, in every run.
func steady(name string) string {
	name = changing.ReplaceAllStringFunc(name, func(part string) string {
		digits := len(part) - len(strings.Map(func(r rune) rune {
			if unicode.IsDigit(r) {
				return -1
			}
			return r
		}, part))
		switch {
		case strings.HasPrefix(part, "amq."):
			return changing.FindStringSubmatch(part)[1]
		case digits > 3 || digits > 0 && (len(part) >= 16 || strings.Trim(part, "0123456789abcdef") == ""):
			return "ID"
		}
		return part
	})
	return unfitForAName.ReplaceAllString(name, "-")
}

func (p *Point) name() string {
	return strings.TrimSpace(fmt.Sprintf("%s %d %s", p.Frame, p.Nth, p.Target))
}

// String writes the point for people: publish 2 to orders ("order-2").
func (p *Point) String() string {
	if p.Msg != nil {
		return p.name() + " (" + label(p.Msg) + ")"
	}
	return p.name()
}

// label prefers a short body to the message's id, which is often random.
func label(m *message.Message) string {
	if len(m.Body) > 0 && len(m.Body) <= 40 && utf8.Valid(m.Body) {
		return strconv.Quote(string(m.Body))
	}
	return explain.Label(m)
}

// consequence says what a cut at the point leaves undone.
func (p *Point) consequence(after bool) string {
	switch {
	case p.FromClient && !after:
		return ", which the broker never got"
	case p.Frame == publish && p.confirmed, p.Frame == confirm && !after:
		return ": the broker has the message, and the publisher does not know"
	case p.Frame == commit, p.Frame == commitOK && !after:
		return ": the transaction took effect, and the client does not know"
	case !p.FromClient && !after:
		return ", which the client never got"
	}
	return ""
}

// pointOf describes a method and its content. It returns nil for a frame that no fault strikes at.
func (t *tap) pointOf(u *unit, fromClient bool) *Point {
	m, key := &u.method, int64(u.method.ID)
	if !fromClient {
		key = -key
	}
	if !t.in.wants(key) {
		return nil
	}
	p := &Point{Frame: frameNames[key], At: t.engine.Now(), FromClient: fromClient, channel: u.channel, Msg: u.msg}
	var ch *engine.Channel
	if conn := t.Connection(); conn != nil {
		p.conn, ch = conn, conn.Channel(u.channel)
	}
	s := t.stream(u.channel)
	queue, preposition := m.Queue, "of "
	switch {
	case ch == nil:
	case p.Frame == publish:
		p.Exchange, p.Target, p.confirmed = m.Exchange, "to "+t.in.steady(cmp.Or(m.Exchange, m.RoutingKey)), ch.Confirming()
		if x := ch.VHost().Exchange(m.Exchange); x != nil {
			for _, q := range x.Reaches(u.msg) {
				p.Queues = append(p.Queues, q.Name)
			}
		}
	case p.Frame == "ack" || p.Frame == "nack" || p.Frame == "reject":
		if q, msg := ch.Unacked(m.DeliveryTag); q != nil {
			queue, preposition, p.Msg = q.Name, "on ", msg
		}
	case m.ID == wire.BasicDeliver || m.ID == wire.BasicConsumeOK:
		if c := ch.Consumer(m.ConsumerTag); c != nil {
			queue, p.consumer, p.cancellable = c.Queue.Name, c.Tag, t.notified()
		}
		if m.ID == wire.BasicDeliver {
			p.Exchange, preposition = m.Exchange, "from "
		}
	case m.ID == wire.BasicGetOK && s.request != nil:
		queue, preposition = strings.Join(s.request.Queues, ""), "from "
	case !fromClient && s.request != nil && m.ID != wire.ChannelClose && m.ID != wire.BasicCancel: // a reply concerns what its request did
		queue, p.Target, p.Exchange, p.Queues, p.Msg = "", s.request.Target, s.request.Exchange, s.request.Queues, s.request.Msg
	case p.Frame == commit && s.request != nil:
		p.Exchange, p.Queues, p.Msg = s.request.Exchange, s.request.Queues, s.request.Msg
	default:
		if p.Exchange = m.Exchange; queue == "" && m.Exchange != "" {
			p.Target = preposition + t.in.steady(m.Exchange)
		}
	}
	if m.Temporary && queue != "" {
		steady := t.in.steady(queue)
		t.in.names[queue] = madeUp.ReplaceAllString(steady, "${1}ID")
	}
	if queue != "" {
		p.Queues, p.Target = []string{queue}, preposition+t.in.steady(queue)
	}
	if fromClient {
		s.request = p
	}
	return p
}

// notified reports whether the client takes a basic.cancel from the broker.
func (t *tap) notified() bool {
	capabilities, _ := amqp091.Describe(t.Connection()).Properties["capabilities"].(field.Table)
	return capabilities["consumer_cancel_notify"] == true
}
