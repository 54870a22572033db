package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

// endings are why a queue or a consumer ends unasked.
var endings = map[engine.Why]string{
	engine.OwnerClosed:  "it is exclusive, and its connection closed",
	engine.NotDurable:   "the broker restarted, and it was not durable",
	engine.VHostDeleted: "its vhost was deleted",
	engine.Abandoned:    "it is auto-delete, and its last consumer is gone",
	engine.Unused:       "it was unused for too long",
	engine.ChannelGone:  "its channel closed",
	engine.TimedOut:     "it held a delivery for too long, and gets no more until it has settled that",
	engine.Unavailable:  "its queue is down",
	engine.QueueGone:    "its queue was deleted",
}

const lastBindingGone = "it is auto-delete, and its last binding is gone"

// change explains an event that concerns no message. q is its queue, in quotes.
func change(ev *engine.Event, q string) string {
	why := ""
	if ev.Why != 0 {
		why = ": " + endings[ev.Why]
	}
	switch ev.Kind {
	case engine.QueueDeleted:
		return "queue " + q + " deleted" + why
	case engine.ConsumerStarted:
		return fmt.Sprintf("consumer %q subscribed to %s", ev.Consumer, q)
	case engine.ConsumerCancelled:
		return fmt.Sprintf("consumer %q left %s%s", ev.Consumer, q, why)
	case engine.PolicyRefused:
		return "refused " + ev.Detail.Err.Error()
	case engine.ChannelClosed:
		return fmt.Sprintf("channel %d of %q closed: %s", ev.Detail.Channel, ev.Detail.Conn, ev.Detail.Err) + pluginHint(ev.Detail.Err) + noteInBrackets(ev.Detail)
	case engine.ConnectionClosed:
		return fmt.Sprintf("connection %q closed: %s", ev.Detail.Conn, cmp.Or(ev.Detail.Err, errDropped))
	}
	switch o := ev.Detail.Op.(type) {
	case op.Mark:
		return "fault: " + o.Text
	case op.DeclareQueue:
		return fmt.Sprintf("%s queue %s declared%s", ev.Detail.Type.Name, q, describeTable(o.Args, "x-"+queue.QueueType))
	case op.DeclareExchange:
		return fmt.Sprintf("%s exchange %q declared%s", o.Kind, o.Name, describeTable(o.Args))
	case op.DeleteExchange:
		if ev.Why == engine.Abandoned {
			why = ": " + lastBindingGone
		}
		return fmt.Sprintf("exchange %q deleted%s", o.Name, why)
	case op.Bind:
		kind, verb := "queue", "bound to"
		if o.ToExchange {
			kind = "exchange"
		}
		if ev.Kind == engine.Unbound {
			verb = "unbound from"
		}
		return fmt.Sprintf("%s %q %s %q with key %q%s", kind, o.Destination, verb, o.Source, o.Key, describeTable(o.Args))
	case op.SetPolicy:
		return fmt.Sprintf("%s set for %s matching %q%s", policy.Label(o.Name, o.Operator), o.ApplyTo, o.Pattern, describeTable(o.Definition))
	case op.DeletePolicy:
		return policy.Label(o.Name, o.Operator) + " deleted"
	case op.Restart:
		if o.Killed {
			return "the broker is killed, and starts again"
		}
		return "the broker restarts"
	case op.QueueOutage:
		if o.On {
			return fmt.Sprintf("queue %q is down", o.Queue)
		}
		return fmt.Sprintf("queue %q is back", o.Queue)
	case op.NackNext:
		return fmt.Sprintf("the next %d publishes will be nacked", o.Count)
	}
	if ev.Why == engine.MemoryLimit {
		return faults[ev.Detail.Op] + " by the memory alarm"
	}
	return faults[ev.Detail.Op]
}

var errDropped = errors.New("it was dropped")

var faults = map[op.Op]string{
	op.DropConnections{}:           "every connection is dropped",
	op.RefuseConnections{On: true}: "new connections are refused",
	op.RefuseConnections{}:         "new connections are accepted",
	op.BlockPublishers{On: true}:   "publishers are blocked",
	op.BlockPublishers{}:           "publishers are unblocked",
}

// describeTable writes " (a=1, b=2)", or nothing for an empty table.
func describeTable(t field.Table, except ...string) string {
	var parts []string
	for _, key := range field.Keys(t) {
		if !slices.Contains(except, key) {
			parts = append(parts, key+"="+queue.Show(t[key]))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
