package queue

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

const (
	// MaxTTL is the longest TTL in milliseconds: ten years of 365 days.
	MaxTTL = 315_360_000_000
	// MaxSegmentSize is the largest segment of a stream, in bytes.
	MaxSegmentSize = 3_000_000_000
)

// The values that RabbitMQ takes for a key, in an argument and in a policy.
var (
	OverflowModes = []string{DropHead, RejectPublish, RejectPublishDLX}
	Strategies    = []string{AtMostOnce, AtLeastOnce}
	RetryTypes    = []string{RetryDisabled, RetryAll, RetryFailed, RetryReturned}
	QueueModes    = []string{"default", "lazy"}
	Locators      = []string{"client-local", "balanced", "random", "least-leaders", "min-masters"}
)

// ValidFilterSize reports whether v is a size for a stream's filter.
func ValidFilterSize(v any) bool {
	n, _ := field.Int(v)
	return 16 <= n && n <= 255
}

// A Check returns the mistake in a value, as the Erlang term that RabbitMQ prints, or "".
type Check func(v any, args field.Table) string

type keyCheck struct {
	key   string
	check Check
}

var consumerChecks = []keyCheck{{"priority", anyInteger}, {"cancel-on-ha-failover", boolean}, {ConsumerTimeout, atLeast(0)}}

// checks are in the order in which RabbitMQ finds mistakes. It has none for x-delivery-limit.
var checks = []keyCheck{
	{Expires, integer(1, MaxTTL, "value_too_large")},
	{MessageTTL, integer(0, MaxTTL, "value_too_large")},
	{DeadLetterRoutingKey, routingKey},
	{DeadLetterStrategy, oneOf(Strategies, "invalid_dlx_strategy")},
	{MaxLength, atLeast(0)},
	{MaxLengthBytes, atLeast(0)},
	{MaxInMemoryLength, atLeast(0)},
	{MaxInMemoryBytes, atLeast(0)},
	{MaxPriority, integer(0, 255, "max_value_exceeded")},
	{Overflow, oneOf(OverflowModes, "invalid_overflow")},
	{QueueMode, named("queue mode", QueueModes)},
	{QueueVersion, VersionsFrom(1)},
	{SingleActiveConsumer, boolean},
	{ConsumerTimeout, atLeast(0)},
	{DisconnectedTimeout, atLeast(0)},
	{InitialGroupSize, atLeast(1)},
	{MaxAge, maxAge},
	{SegmentSize, atLeast(0)},
	{FilterSize, atLeast(0)},
	{InitialClusterSize, atLeast(1)},
	{LeaderLocator, oneOf(Locators, "invalid_queue_locator_arg")},
}

// Types are the queue types of a broker. The first is the fallback.
type Types []*Type

// Named returns the type with that name, or nil. "undefined" is RabbitMQ's word for the fallback.
func (types Types) Named(name string) *Type {
	for _, t := range types {
		if t.Name == name || name == "undefined" {
			return t
		}
	}
	return nil
}

// Known returns the type that a file means by a name, which may be that of its module, or nil.
func (types Types) Known(name string) *Type {
	for _, t := range types {
		if t.Name == name || t.Module == name {
			return t
		}
	}
	return nil
}

// CheckArguments validates the arguments of a new queue, which have an
// x-queue-type, and returns that type. Unknown arguments pass.
func (types Types) CheckArguments(q Resource, args field.Table) (*Type, error) {
	name, isText := args["x-"+QueueType].(string)
	t := types.Named(name)
	if !isText {
		return nil, invalid(q, QueueType, unacceptable(args["x-"+QueueType]))
	} else if t == nil {
		return nil, invalid(q, QueueType, unsupported("queue type", name))
	}
	if len(args) == 1 {
		return t, nil
	}
	for _, c := range checks {
		if v, set := args["x-"+c.key]; set && t.Takes(c.key) {
			if own := t.Checks[c.key]; own != nil {
				c.check = own
			}
			if mistake := c.check(v, args); mistake != "" {
				return nil, invalid(q, c.key, mistake)
			}
		}
	}
	return t, types.checkForeign(q, t, args, func(t *Type, name string) bool {
		key, ok := strings.CutPrefix(name, "x-")
		return ok && t.Takes(key)
	})
}

// CheckConsumerArguments validates what all types have in common, and returns x-priority.
func (types Types) CheckConsumerArguments(q Resource, t *Type, args field.Table) (priority int64, err error) {
	takes := func(t *Type, name string) bool { return slices.Contains(t.ConsumerArguments, name) }
	for _, c := range consumerChecks {
		if v, set := args["x-"+c.key]; set && takes(t, "x-"+c.key) {
			if mistake := c.check(v, args); mistake != "" {
				return 0, invalid(q, c.key, mistake)
			}
		}
	}
	if _, set := args["x-credit"]; set && takes(t, "x-credit") {
		return 0, Errorf(NotImplemented, "x-credit is not simulated: RabbitMQ's AMQP 1.0 plugin uses it for its own consumers")
	}
	priority, _ = field.Int(args["x-priority"])
	return priority, types.checkForeign(q, t, args, takes)
}

// checkForeign refuses an argument that only other types take.
func (types Types) checkForeign(q Resource, t *Type, args field.Table, takes func(*Type, string) bool) error {
	for _, name := range field.Keys(args) {
		if !takes(t, name) && slices.ContainsFunc(types, func(other *Type) bool { return takes(other, name) }) {
			return Errorf(PreconditionFailed, "invalid arg '%s' for %s of queue type %s", name, q, t.Module)
		}
	}
	return nil
}

// Takes reports whether the type has an argument with that key.
func (t *Type) Takes(key string) bool { return slices.Contains(t.Arguments, key) }

func invalid(q Resource, key, mistake string) error {
	return Errorf(PreconditionFailed, "invalid arg 'x-%s' for %s: %s", key, q, mistake)
}

func unacceptable(v any) string { return "{unacceptable_type," + field.TypeName(v) + "}" }

func notInteger(v any) string { return `"expected integer, got ` + field.TypeName(v) + `"` }

// unsupported prints an Erlang string, which is a list of numbers once it goes beyond Latin-1.
func unsupported(what, value string) string {
	text := "unsupported " + what + " '" + value + "'"
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxLatin1 }) {
		return strings.ReplaceAll(fmt.Sprint([]rune(text)), " ", ",")
	}
	return strconv.Quote(text)
}

func anyInteger(v any, _ field.Table) string {
	if _, ok := field.Int(v); !ok {
		return notInteger(v)
	}
	return ""
}

func atLeast(least int64) Check { return integer(least, 1<<63-1, "") }

func integer(least, most int64, tooLarge string) Check {
	return func(v any, _ field.Table) string {
		switch n, ok := field.Int(v); {
		case !ok:
			return notInteger(v)
		case n < 0:
			return fmt.Sprintf("{value_negative,%d}", n)
		case n < least:
			return "{value_zero,0}"
		case n > most:
			return fmt.Sprintf("{%s,%d}", tooLarge, n)
		}
		return ""
	}
}

func oneOf(values []string, mistake string) Check {
	return func(v any, _ field.Table) string {
		if text, ok := v.(string); !ok {
			return unacceptable(v)
		} else if !slices.Contains(values, text) {
			return mistake
		}
		return ""
	}
}

func named(what string, values []string) Check {
	return func(v any, args field.Table) string { return oneOf(values, unsupported(what, field.Plain(v)))(v, args) }
}

func boolean(v any, _ field.Table) string {
	if _, ok := v.(bool); !ok {
		return unacceptable(v)
	}
	return ""
}

func routingKey(v any, args field.Table) string {
	if _, ok := v.(string); !ok {
		return unacceptable(v)
	}
	if _, set := args["x-"+DeadLetterExchange]; !set {
		return "routing_key_but_no_dlx_defined"
	}
	return ""
}

// VersionsFrom is the check of x-queue-version in a broker whose oldest storage format is that.
func VersionsFrom(oldest int64) Check {
	return func(v any, args field.Table) string {
		if n, ok := field.Int(v); ok && n >= 0 && (n < oldest || n > 2) {
			return unsupported("queue version", field.Plain(v))
		}
		return atLeast(0)(v, args)
	}
}

// AnyValue is the check that finds no mistake.
func AnyValue(any, field.Table) string { return "" }

func maxAge(v any, _ field.Table) string {
	if text, ok := v.(string); !ok {
		return unacceptable(v)
	} else if _, ok := ParseAge(text); !ok {
		return "invalid_max_age"
	}
	return ""
}
