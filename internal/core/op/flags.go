package op

// Flags are the yes-or-no options of AMQP's methods.
type Flags uint16

// The flags.
const (
	Durable Flags = 1 << iota
	AutoDelete
	Exclusive
	Internal
	Passive
	NoWait
	IfUnused
	IfEmpty
	Mandatory
	AutoAck
	Multiple
	Requeue
	Global
)

// If returns f, or no flags if the condition is false.
func (f Flags) If(condition bool) Flags {
	if condition {
		return f
	}
	return 0
}

// Has reports whether any of the flags in other is set.
func (f Flags) Has(other Flags) bool { return f&other != 0 }
