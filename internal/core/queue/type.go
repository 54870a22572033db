package queue

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// A Type describes one queue type to the engine.
type Type struct {
	// Name is the value of x-queue-type.
	Name string
	// Module is how RabbitMQ's errors name the type.
	Module string
	// ApplyTo is the apply-to value by which a policy selects this type alone.
	ApplyTo string
	// Arguments are the keys that it takes, in the order that a redeclare compares them.
	Arguments []string
	// ConsumerArguments are the arguments that its consumers take, in full.
	ConsumerArguments []string
	// Keys are its settings, and how each one's argument meets a policy.
	Keys []Key
	// Unsupported are the keys that keep a policy from matching this type at all.
	Unsupported []string
	// Replicated types must be durable, named and shared, and keep state for each publisher.
	Replicated bool
	// Log types keep messages that have been read, so removing one loses nothing.
	Log bool
	// AcksFirst types take the acks of a transaction before anything else in it.
	AcksFirst bool
	// Checks replace the usual checks of some arguments, by key.
	Checks map[string]Check
	// Check, if set, has the last word on the arguments of a new queue.
	Check func(q Resource, args field.Table, rules Rules) error
	// Header, if set, says what the type does with a message's header. Otherwise it keeps them all.
	Header func(name string, value any) HeaderFate
	// New returns a queue that is yet to be configured.
	New func(Setup) Queue
}

// A HeaderFate is what becomes of a header when its message is stored.
type HeaderFate uint8

// The fates.
const (
	HeaderKept HeaderFate = iota
	HeaderDropped
	// HeaderCrashes is that of a value which the type has no form for. The message is not stored.
	HeaderCrashes
)

// FindHeader returns the first by name of a message's headers that has that fate.
func (t *Type) FindHeader(m *message.Message, fate HeaderFate) (first string, found bool) {
	if t.Header == nil || m.Rest == nil {
		return "", false
	}
	for name, value := range m.Rest.Headers {
		if t.Header(name, value) == fate && (!found || name < first) {
			first, found = name, true
		}
	}
	return first, found
}

// Has reports whether the type acts on the setting with that key.
func (t *Type) Has(key string) bool {
	return slices.ContainsFunc(t.Keys, func(k Key) bool { return k.Name == key })
}

// A Key is one setting of a queue type.
type Key struct {
	Name string
	// Winner settles a conflict between the argument and a policy.
	Winner Winner
	// Default, if not nil, applies when neither sets the key.
	Default *Setting
	// Fixed keys take no notice of a policy that changes after the declare.
	Fixed bool
}

// Default returns the default setting for a key.
func Default(key string, value any) *Setting {
	return &Setting{Key: key, Value: value, Source: FromDefault}
}

// A Winner is the rule for a conflict between two values of a setting.
type Winner uint8

// The rules. Under LowerWins a negative number means no limit, and so loses; under SmallerWins it wins.
const (
	ArgumentWins Winner = iota
	PolicyWins
	LowerWins
	SmallerWins
)

// Setup is what a queue knows of its surroundings.
type Setup struct {
	Resource Resource
	Rules    Rules
	// Start is the date at time 0.
	Start time.Time
}

// Sealed lets a public package export a Type that only this module can read.
type Sealed struct{ t *Type }

// Seal wraps a Type.
func Seal(t *Type) Sealed { return Sealed{t} }

// Unseal is the inverse of Seal.
func Unseal(s Sealed) *Type { return s.t }

// With returns a copy of the arguments in which a key has that value.
func With(args field.Table, key string, value any) field.Table {
	out := make(field.Table, len(args)+1)
	maps.Copy(out, args)
	out["x-"+key] = value
	return out
}

// WholeMillis converts a duration for an argument. It rounds away from zero, so
// that a short one does not become 0, which has a meaning of its own.
func WholeMillis(d time.Duration) int64 {
	switch rest := d % time.Millisecond; {
	case rest > 0:
		return d.Milliseconds() + 1
	case rest < 0:
		return d.Milliseconds() - 1
	}
	return d.Milliseconds()
}

// Spell returns the i'th name, or the number itself, which a declare will refuse.
func Spell[T ~uint8](i T, names ...string) string {
	if int(i) < len(names) {
		return names[i]
	}
	return strconv.Itoa(int(i))
}

// ConsumerTimeoutKey is the same for every type that has it: 30 minutes unless set.
var ConsumerTimeoutKey = Key{Name: ConsumerTimeout, Winner: LowerWins, Default: Default(ConsumerTimeout, int64(30*60*1000))}
