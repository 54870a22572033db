package sim

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
)

// A Flag is a yes-or-no option of an operation. Each method names the flags that
// it takes, and any other is an error.
type Flag string

// The flags.
const (
	// Transient makes a queue or exchange that is not durable.
	Transient Flag = "transient"
	// AutoDelete deletes a queue with its last consumer, or an exchange with its last binding.
	AutoDelete Flag = "auto-delete"
	// Exclusive ties a queue to its connection, or makes a consumer its queue's only one.
	Exclusive Flag = "exclusive"
	// Internal makes an exchange that clients cannot publish to.
	Internal Flag = "internal"
	// IfUnused refuses to delete a queue that has consumers, or an exchange that has bindings.
	IfUnused Flag = "if-unused"
	// IfEmpty refuses to delete a queue that has ready messages.
	IfEmpty Flag = "if-empty"
	// Mandatory has a message that reaches no queue returned.
	Mandatory Flag = "mandatory"
	// AutoAck counts a delivery as acknowledged at once.
	AutoAck Flag = "auto-ack"
	// Multiple settles every delivery up to the tag.
	Multiple Flag = "multiple"
	// Requeue puts a nacked delivery back in its queue.
	Requeue Flag = "requeue"
	// Global makes a prefetch one that the channel's consumers share.
	Global Flag = "global"
)

// flagBits are the engine's flags. That of Transient means the opposite.
var flagBits = map[Flag]op.Flags{
	Transient:  op.Durable,
	AutoDelete: op.AutoDelete,
	Exclusive:  op.Exclusive,
	Internal:   op.Internal,
	IfUnused:   op.IfUnused,
	IfEmpty:    op.IfEmpty,
	Mandatory:  op.Mandatory,
	AutoAck:    op.AutoAck,
	Multiple:   op.Multiple,
	Requeue:    op.Requeue,
	Global:     op.Global,
}

// readFlags converts the flags of an operation that takes only some.
func readFlags(flags []Flag, takes op.Flags) (bits op.Flags, err error) {
	for _, f := range flags {
		if !takes.Has(flagBits[f]) {
			return 0, fmt.Errorf("this operation does not take the flag %q", string(f))
		}
		bits |= flagBits[f]
	}
	return bits ^ takes&op.Durable, nil
}
