package access

import "github.com/rabbitsim/rabbitsim/internal/core/queue"

// A Refusal is why a user was not allowed something, which RabbitMQ does not tell the client.
type Refusal struct {
	Kind RefusalKind
	User string

	// Resource is what the user lacks a Right for, and Permission the one that does not give it.
	Resource   queue.Resource
	Right      Right
	Permission *Permission
	// Key is the routing key that a topic permission does not match.
	Key string

	// Limit is the name of the one that was reached, and Most its value.
	Limit string
	Most  int64
}

// A RefusalKind says which check failed.
type RefusalKind uint8

// The kinds of refusal.
const (
	UnknownUser RefusalKind = iota
	WrongPassword
	// NoPermission is that of a user who has none in the vhost.
	NoPermission
	NoMatch
	UserLimit
	VHostLimit
)
