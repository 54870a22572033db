package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// blame returns the cause that RabbitMQ's text of a channel's error leaves out, or nil.
func (w *Warnings) blame(ch *engine.Channel, err error) *engine.Note {
	switch o := ch.Refused().(type) {
	case op.Ack:
		return w.explainUnknownTag(ch, o.Tag)
	case op.DeclareQueue:
		q := ch.VHost().Queue(o.Name)
		return &engine.Note{Text: firstDeclare(q.Origin, q.Args, err)}
	case op.DeclareExchange:
		x := ch.VHost().Exchange(o.Name)
		return &engine.Note{Text: firstDeclare(x.Origin, x.Args, err)}
	}
	if d := w.deletionBehind(err, ch.VHost().Name); d != nil {
		return &engine.Note{Text: d.String()}
	}
	return nil
}

func noteInBrackets(d *engine.Detail) string {
	if d.Note == nil || d.Note.Text == "" {
		return ""
	}
	return " (" + d.Note.Text + ")"
}

// firstDeclare says what a redeclare has differed from.
func firstDeclare(first engine.Origin, args field.Table, err error) string {
	_, rest, differs := strings.Cut(err.Error(), "inequivalent arg '")
	if !differs {
		return ""
	}
	name, _, _ := strings.Cut(rest, "'")
	who, how := "outside any connection", "with another "+name
	if first.Conn != "" {
		who = fmt.Sprintf("by %q", first.Conn)
	}
	if value, set := args[name]; set {
		how = "with " + name + "=" + queue.Show(value)
	} else if strings.Contains(name, "-") { // an argument, and not a flag or the type
		how = "without " + name
	}
	return fmt.Sprintf("it was first declared %s at %v, %s, and must be declared so until it is replaced", who, first.At, how)
}

// A heldDelivery is a delivery that a channel holds, or held when it closed.
type heldDelivery struct {
	tag         uint64
	conn, queue string
	channel     uint16
	msg         *message.Message
	closed      bool
}

// rememberUnacked remembers the oldest deliveries of a closing channel, which a client may yet try to settle.
func (w *Warnings) rememberUnacked(ch *engine.Channel) {
	const kept = 32
	if ch.UnackedCount() == 0 {
		return
	}
	vhost := ch.VHost().Name
	unackedAtClose := w.unackedAtClose[vhost]
	full := len(unackedAtClose) + kept
	for d := range ch.Unsettled() {
		unackedAtClose = append(unackedAtClose, heldDelivery{d.Tag, ch.Conn().Name, d.Queue.Name, ch.Number, d.Msg, true})
		if len(unackedAtClose) == full {
			break
		}
	}
	put(&w.unackedAtClose, vhost, slices.Delete(unackedAtClose, 0, max(len(unackedAtClose)-kept, 0)))
}

// explainUnknownTag explains a delivery tag that the channel does not hold.
func (w *Warnings) explainUnknownTag(ch *engine.Channel, tag uint64) *engine.Note {
	last := ch.LastTag()
	if tag > 0 && tag <= last {
		return &engine.Note{Text: fmt.Sprintf("this channel's delivery %d was settled already, or came with automatic acknowledgement", tag)}
	}
	text := "a tag belongs to its channel, and this one has delivered nothing"
	if last > 0 {
		text = fmt.Sprintf("a tag belongs to its channel, and this one has given out 1 to %d", last)
	}
	d := w.ownerOf(ch.Conn(), tag)
	switch {
	case d == nil:
		return &engine.Note{Text: text}
	case d.closed:
		text += fmt.Sprintf("; on channel %d of %q tag %d was %s, which was requeued to %q when that channel closed", d.channel, d.conn, tag, Label(d.msg), d.queue)
	default:
		text += fmt.Sprintf("; on channel %d of %q tag %d is %s from %q, still unacknowledged", d.channel, d.conn, tag, Label(d.msg), d.queue)
	}
	return &engine.Note{Text: text, Msg: d.msg}
}

// ownerOf looks for the tag on the connection's channels, then on those that have closed, then on other connections.
func (w *Warnings) ownerOf(conn *engine.Conn, tag uint64) *heldDelivery {
	owner := heldBy(conn, tag)
	if owner != nil {
		return owner
	}
	for _, d := range w.unackedAtClose[conn.VHost().Name] {
		if d.tag == tag && (d.conn == conn.Name || owner == nil || owner.conn != conn.Name) {
			owner = &d
		}
	}
	for _, other := range conn.VHost().Connections() {
		if owner == nil {
			owner = heldBy(other, tag)
		}
	}
	return owner
}

// heldBy returns the delivery that a channel of the connection holds under that tag, or nil.
func heldBy(conn *engine.Conn, tag uint64) *heldDelivery {
	for _, ch := range conn.Channels() {
		if q, m := ch.Unacked(tag); q != nil {
			return &heldDelivery{tag, conn.Name, q.Name, ch.Number, m, false}
		}
	}
	return nil
}
