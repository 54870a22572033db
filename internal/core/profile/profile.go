// Package profile holds, as one value each, the brokers that can be simulated.
package profile

import "github.com/rabbitsim/rabbitsim/internal/core/queue"

// A Profile is all that differs between one broker and another.
type Profile struct {
	Name string
	// Version is the RabbitMQ release that the broker reports.
	Version string
	Rules   queue.Rules
}

var (
	// RabbitMQ42 is RabbitMQ as recorded from version 4.2.5.
	RabbitMQ42 = Profile{Name: "4.2", Version: "4.2.5"}
	// Textbook is RabbitMQ as it is often taught.
	Textbook = Profile{
		Name: "textbook", Version: RabbitMQ42.Version,
		Rules: queue.Rules{ArgumentsWin: true, DeclareRenewsQuorum: true, RefuseQuorumRejectDLX: true},
	}
)

// All are the profiles, in the order of package sim's constants.
var All = []*Profile{&RabbitMQ42, &Textbook}

// Named returns the profile with that name, or nil.
func Named(name string) *Profile {
	for _, p := range All {
		if p.Name == name {
			return p
		}
	}
	return nil
}
