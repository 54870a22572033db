package explain

import (
	"fmt"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// These warnings concern what only a server knows of its clients.

// GaveUp is the warning of an Advance that went on without a consumer which had not settled.
func GaveUp(q engine.Place, at, waited time.Duration) Warning {
	return Warning{
		Code: CodeGaveUp, VHost: q.VHost, Queue: q.Name,
		Cause: fmt.Sprintf("at %v, Advance waited %v of real time for a consumer of queue %q to settle a delivery, and then took it that the consumer holds the message on purpose: "+
			"the clock moves on, and after the consumer timeout the delivery is taken back", at, waited, q.Name),
		Fix: "if the handler is only slow, wait for the outcome with AdvanceUntil, or " + longerSettleTime,
	}
}

const longerSettleTime = "set a settle time that is longer than the handler takes, with simtest.WithServer(server.WithSettleTime(d)) or rabbitsim serve --settle-time"

// Late is the warning of a consumer that acted on a message after the clock had moved on without it.
func Late(q engine.Place, act string, at, now, settle time.Duration) Warning {
	return Warning{
		Code: CodeLate, VHost: q.VHost, Queue: q.Name,
		Cause: fmt.Sprintf("a consumer of queue %q was too slow for the clock: its message came at %v, but it %s only after the clock had moved on without it to %v, "+
			"so times and counts from then on are wrong. The clock moves when consumers have been silent for the settle time, which is %v of real time", q.Name, at, act, now, settle),
		Fix: longerSettleTime,
	}
}

// AutoAckCut is the warning of a connection that died soon after deliveries with auto-ack.
func AutoAckCut(q *engine.Place) Warning {
	return Warning{
		Code: CodeAutoAckCut, VHost: q.VHost, Queue: q.Name,
		Cause: fmt.Sprintf("the connection of an auto-ack consumer of queue %q died with deliveries on the way: "+
			"the broker had already forgotten them, so any that the application had not handled are lost", q.Name),
		Fix: "consume without auto-ack, and acknowledge each message once it has been handled",
	}
}
