// Package dlx reads the history that RabbitMQ keeps on a
// dead-lettered message.
//
// [Deaths] and [Count] read the x-death header of any delivery, from the
// simulator or from a real broker.
package dlx

import (
	"fmt"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// A Reason says why a message was dead-lettered.
type Reason string

// The reasons, as x-death spells them.
const (
	Rejected      Reason = "rejected"       // rejected or nacked without requeue
	Expired       Reason = "expired"        // outlived its TTL
	MaxLen        Reason = "maxlen"         // pushed out or refused by a length limit
	DeliveryLimit Reason = "delivery_limit" // returned to a quorum queue too often
)

// A Death is one entry of x-death: all the deaths in one queue for one reason.
// Apart from Count it describes the first of them.
type Death struct {
	Queue  string
	Reason Reason
	Count  int64
	// Exchange and RoutingKeys are those by which the message reached Queue.
	Exchange    string
	RoutingKeys []string
	// Time is in whole seconds.
	Time time.Time
	// OriginalExpiration is the expiration property that the death removed, if any.
	OriginalExpiration string
}

// Deaths returns the entries of the x-death header, the latest first, or none
// if there is no such header. A publisher can set x-death to anything, and what
// is not a death history is an error.
func Deaths(headers map[string]any) ([]Death, error) {
	header, ok := headers["x-death"]
	if !ok {
		return nil, nil
	}
	entries, ok := header.([]any)
	if !ok {
		return nil, fmt.Errorf("x-death is a %T, not an array", header)
	}
	deaths := make([]Death, len(entries))
	for i, entry := range entries {
		if deaths[i], ok = readDeath(entry); !ok {
			return nil, fmt.Errorf("entry %d of x-death is not a table with a queue, a reason and a count", i)
		}
	}
	return deaths, nil
}

// Count returns how often a message has died in the queue for the reason, which
// in a retry loop is the number of failed attempts. It is 0 where [Deaths] fails.
func Count(headers map[string]any, queue string, reason Reason) int64 {
	deaths, _ := Deaths(headers)
	for _, d := range deaths {
		if d.Queue == queue && d.Reason == reason {
			return d.Count
		}
	}
	return 0
}

func readDeath(entry any) (Death, bool) {
	t, _ := field.AsTable(entry)
	queue, hasQueue := t["queue"].(string)
	reason, hasReason := t["reason"].(string)
	count, hasCount := field.Int(t["count"])
	d := Death{Queue: queue, Reason: Reason(reason), Count: count}
	d.Exchange, _ = t["exchange"].(string)
	d.Time, _ = t["time"].(time.Time)
	d.OriginalExpiration, _ = t["original-expiration"].(string)
	keys, _ := t["routing-keys"].([]any)
	for _, key := range keys {
		if key, ok := key.(string); ok {
			d.RoutingKeys = append(d.RoutingKeys, key)
		}
	}
	return d, hasQueue && hasReason && hasCount
}
