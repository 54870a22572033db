package explain

import (
	"fmt"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// These warnings concern what only a server knows of its clients.

// GaveUp is the warning of an Advance that moved on from a consumer which had not answered.
func GaveUp(q *engine.Queue, at, patience time.Duration) Warning {
	return Warning{
		Code: CodeGaveUp, VHost: q.VHost, Queue: q.Name,
		Cause: fmt.Sprintf("at %v, Advance waited %v of real time for a consumer of queue %q to settle a delivery, and then moved the clock on without it: "+
			"what the consumer does next comes late, and after the consumer timeout its channel is closed with 406", at, patience, q.Name),
		Fix: "wait for the outcome with AdvanceUntil, or allow more time with server.WithSettleTime",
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
