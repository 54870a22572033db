package queue

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// The keys of settings, as a policy spells them. An argument has "x-" in front.
const (
	QueueType            = "queue-type"
	MaxLength            = "max-length"
	MaxLengthBytes       = "max-length-bytes"
	Overflow             = "overflow"
	MessageTTL           = "message-ttl"
	Expires              = "expires"
	MaxPriority          = "max-priority"
	DeadLetterExchange   = "dead-letter-exchange"
	DeadLetterRoutingKey = "dead-letter-routing-key"
	DeadLetterStrategy   = "dead-letter-strategy"
	DeliveryLimit        = "delivery-limit"
	InitialGroupSize     = "quorum-initial-group-size"
	TargetGroupSize      = "target-group-size"
	MaxInMemoryLength    = "max-in-memory-length"
	MaxInMemoryBytes     = "max-in-memory-bytes"
	SegmentSize          = "stream-max-segment-size-bytes"
	FilterSize           = "stream-filter-size-bytes"
	MaxAge               = "max-age"
	InitialClusterSize   = "initial-cluster-size"
	SingleActiveConsumer = "single-active-consumer"
	ConsumerTimeout      = "consumer-timeout"
	QueueMode            = "queue-mode"
	QueueVersion         = "queue-version"
	LeaderLocator        = "queue-leader-locator"
	MasterLocator        = "queue-master-locator"
	DisconnectedTimeout  = "consumer-disconnected-timeout"
	RetryType            = "delayed-retry-type"
	RetryMin             = "delayed-retry-min"
	RetryMax             = "delayed-retry-max"
)

// The values of Overflow and DeadLetterStrategy.
const (
	DropHead         = "drop-head"
	RejectPublish    = "reject-publish"
	RejectPublishDLX = "reject-publish-dlx"
	AtMostOnce       = "at-most-once"
	AtLeastOnce      = "at-least-once"
)

// The values of RetryType.
const (
	RetryDisabled = "disabled"
	RetryAll      = "all"
	RetryFailed   = "failed"
	RetryReturned = "returned"
)

// A Source is where a setting came from.
type Source string

// The sources.
const (
	FromDefault        Source = "default"
	FromArgument       Source = "argument"
	FromPolicy         Source = "policy"
	FromOperatorPolicy Source = "operator policy"
)

// A Setting is one effective value and its origin. It is immutable, and nil
// stands for one that is not set.
type Setting struct {
	Key    string
	Value  any
	Source Source
	// Policy names the policy or operator policy that it came from.
	Policy string
}

// Int returns the value, or unset if there is none or it is no integer.
func (s *Setting) Int(unset int64) int64 {
	if s != nil {
		if n, ok := field.Int(s.Value); ok {
			return n
		}
	}
	return unset
}

// Duration reads the value as milliseconds; unset is clock.Never.
func (s *Setting) Duration() time.Duration {
	if s == nil {
		return clock.Never
	}
	return Millis(s.Int(math.MaxInt64))
}

// Text returns the value if it is text, and otherwise "".
func (s *Setting) Text() string {
	if s == nil {
		return ""
	}
	text, _ := s.Value.(string)
	return text
}

// True reports whether the value is the boolean true.
func (s *Setting) True() bool { return s != nil && s.Value == true }

// String writes the setting and its origin: `x-message-ttl=60000, from policy "ttl"`.
func (s *Setting) String() string {
	text := "x-" + s.Key + "=" + Show(s.Value)
	switch s.Source {
	case FromArgument:
		return text
	case FromDefault:
		return text + ", the default"
	}
	return fmt.Sprintf("%s, from %s %q", text, s.Source, s.Policy)
}

// Show writes a value for a person, with quotes around text that needs them.
func Show(v any) string {
	text := field.Plain(v)
	if _, isText := v.(string); isText && (strings.Trim(text, "0123456789") == "" || strings.ContainsAny(text, " ,")) {
		return strconv.Quote(text)
	}
	return field.Printable(text)
}

// Config is a queue's effective settings.
type Config []*Setting

// Get returns the setting with that key, or nil.
func (c Config) Get(key string) *Setting {
	for _, s := range c {
		if s.Key == key {
			return s
		}
	}
	return nil
}

// Millis converts milliseconds; what is too long for a Duration is clock.Never.
func Millis(ms int64) time.Duration {
	if ms > int64(clock.Never/time.Millisecond) {
		return clock.Never
	}
	return time.Duration(max(ms, 0)) * time.Millisecond
}

// Limits are the two length limits; either may be nil.
type Limits struct{ Length, Bytes *Setting }

// Exceeded returns the limit that so many messages and bytes are over, or nil.
func (l Limits) Exceeded(messages int, bytes int64) *Setting {
	switch {
	case l.Length != nil && int64(messages) > l.Length.Int(0):
		return l.Length
	case l.Bytes != nil && bytes > l.Bytes.Int(0):
		return l.Bytes
	}
	return nil
}

const day = 24 * time.Hour

var ageUnits = map[string]time.Duration{"Y": 365 * day, "M": 30 * day, "D": day, "h": time.Hour, "m": time.Minute, "s": time.Second}

// ParseAge reads a positive whole number and a unit, such as "7D".
func ParseAge(text string) (time.Duration, bool) {
	suffix := strings.TrimLeft(text, "0123456789")
	unit, ok := ageUnits[suffix]
	n, _ := strconv.ParseInt(strings.TrimSuffix(text, suffix), 10, 64) // too large reads as the largest
	if !ok || n == 0 {
		return 0, false
	}
	if n > int64(clock.Never/unit) {
		return clock.Never, true
	}
	return time.Duration(n) * unit, true
}
