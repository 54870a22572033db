package model

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// Table holds arguments, headers or a policy's definition. Numbers are int64.
type Table = map[string]any

// Policy is a user or operator policy.
type Policy struct {
	Name, Pattern string
	ApplyTo       string
	Priority      int
	Definition    Table
	Operator      bool
}

func (p Policy) equal(o Policy) bool {
	return p.Name == o.Name && p.Pattern == o.Pattern && p.ApplyTo == o.ApplyTo &&
		p.Priority == o.Priority && maps.Equal(p.Definition, o.Definition)
}

// foreignKeys are the policy keys that keep a policy off each queue type.
var foreignKeys = map[string][]string{
	"classic": {"max-age", "stream-max-segment-size-bytes", "delivery-limit", "dead-letter-strategy"},
	"quorum":  {"max-age", "stream-max-segment-size-bytes"},
	"stream": {"expires", "message-ttl", "dead-letter-exchange", "dead-letter-routing-key",
		"max-length", "overflow", "delivery-limit", "dead-letter-strategy"},
}

var applyToType = map[string]string{"classic_queues": "classic", "quorum_queues": "quorum", "streams": "stream"}

func (p Policy) matches(q *queue) bool {
	if p.ApplyTo != "queues" && p.ApplyTo != "all" && applyToType[p.ApplyTo] != q.kind {
		return false
	}
	for _, key := range foreignKeys[q.kind] {
		if _, ok := p.Definition[key]; ok {
			return false
		}
	}
	return regexp.MustCompile(p.Pattern).MatchString(q.name)
}

// choosePolicy returns the one policy of a kind that applies, or the zero Policy.
func (b *Broker) choosePolicy(q *queue, operator bool) (best Policy) {
	for _, p := range b.policies {
		if p.Operator != operator || !p.matches(q) {
			continue
		}
		if best.Name == "" || p.Priority > best.Priority || p.Priority == best.Priority && p.Name < best.Name {
			best = p
		}
	}
	return best
}

// SetPolicy adds a policy, or replaces the one of that name and kind.
func (b *Broker) SetPolicy(p Policy) {
	b.forgetPolicy(p.Name, p.Operator)
	b.policies = append(b.policies, p)
	b.applyPolicies()
}

// DeletePolicy removes a policy, and returns 404 if there is none.
func (b *Broker) DeletePolicy(name string, operator bool) (code int) {
	if !b.forgetPolicy(name, operator) {
		return 404
	}
	b.applyPolicies()
	return 0
}

func (b *Broker) forgetPolicy(name string, operator bool) bool {
	before := len(b.policies)
	b.policies = slices.DeleteFunc(b.policies, func(p Policy) bool { return p.Name == name && p.Operator == operator })
	return len(b.policies) < before
}

func (b *Broker) applyPolicies() {
	for _, q := range slices.Clone(b.queues) {
		user, operator := b.choosePolicy(q, false), b.choosePolicy(q, true)
		if user.equal(q.policy) && operator.equal(q.operatorPolicy) {
			continue
		}
		b.saw(q.kind + " policy change")
		q.policy, q.operatorPolicy = user, operator
		q.configure(q.resolve())
		b.forwardDeadLetters()
	}
	b.finish()
}

const unlimited = math.MaxInt64

// settings are what a queue's arguments and policies come to.
type settings struct {
	maxLength, maxBytes int64
	overflow            string
	ttl, expires        time.Duration
	deadLetter          target
	atLeastOnce         bool
	deliveryLimit       int64
	consumerTimeout     time.Duration
	maxAge              time.Duration
	segmentSize         int64
	retryType           string
	retryMin, retryMax  time.Duration
}

// target is where dead letters go.
type target struct {
	exchange, key       string
	hasExchange, hasKey bool
}

// A conflict decides between two values for one key.
type conflict func(first, second any) any

func firstWins(first, _ any) any   { return first }
func secondWins(_, second any) any { return second }
func lowerWins(a, b any) any       { return min(a.(int64), b.(int64)) }

func lowerLimitWins(a, b any) any {
	if a.(int64) < 0 || b.(int64) < 0 {
		return max(a.(int64), b.(int64))
	}
	return lowerWins(a, b)
}

func (c conflict) between(first, second any) any {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return c(first, second)
}

// value is the effective value of a key, or nil.
func (q *queue) value(key string) any {
	var withOperator, withArgument conflict = lowerWins, lowerWins
	switch {
	case key == "delivery-limit":
		withOperator, withArgument = lowerLimitWins, lowerLimitWins
	case key == "delayed-retry-type":
		withOperator, withArgument = secondWins, firstWins
	case key == "delayed-retry-min":
		withOperator = func(a, b any) any { return max(a.(int64), b.(int64)) }
	case key == "overflow" && q.kind == "quorum":
		withOperator, withArgument = secondWins, firstWins
	case key == "overflow":
		withOperator, withArgument = secondWins, secondWins
	case key == "dead-letter-exchange", key == "dead-letter-routing-key", key == "dead-letter-strategy":
		withArgument = secondWins
	case q.kind == "stream" && key != "consumer-timeout":
		withArgument = firstWins
	}
	policy := withOperator.between(q.policy.Definition[key], q.operatorPolicy.Definition[key])
	return withArgument.between(policy, q.args["x-"+key])
}

func (q *queue) resolve() settings {
	number := func(key string, otherwise int64) int64 {
		if n, ok := q.value(key).(int64); ok {
			return n
		}
		return otherwise
	}
	millis := func(key string, otherwise time.Duration) time.Duration {
		if n, ok := q.value(key).(int64); ok {
			return time.Duration(n) * time.Millisecond
		}
		return otherwise
	}
	s := settings{
		maxLength:       number("max-length", unlimited),
		maxBytes:        number("max-length-bytes", unlimited),
		overflow:        "drop-head",
		ttl:             millis("message-ttl", Never),
		expires:         millis("expires", Never),
		deliveryLimit:   number("delivery-limit", 20),
		consumerTimeout: millis("consumer-timeout", defaultConsumerTimeout),
		maxAge:          Never,
		segmentSize:     number("stream-max-segment-size-bytes", 500_000_000),
	}
	if mode, ok := q.value("overflow").(string); ok && (q.kind == "classic" || mode == "reject-publish") {
		s.overflow = mode
	}
	s.retryType, _ = q.value("delayed-retry-type").(string)
	s.retryMin = millis("delayed-retry-min", 0)
	s.retryMax = millis("delayed-retry-max", s.retryMin)
	if s.deliveryLimit < 0 {
		s.deliveryLimit = unlimited
	}
	if age, ok := q.value("max-age").(string); ok {
		s.maxAge = parseAge(age)
	}
	s.deadLetter.exchange, s.deadLetter.hasExchange = q.value("dead-letter-exchange").(string)
	s.deadLetter.key, s.deadLetter.hasKey = q.value("dead-letter-routing-key").(string)
	s.atLeastOnce = q.value("dead-letter-strategy") == "at-least-once" &&
		s.overflow == "reject-publish" && s.deadLetter.hasExchange
	return s
}

func parseAge(age string) time.Duration {
	const day = 24 * time.Hour
	units := map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'D': day, 'M': 30 * day, 'Y': 365 * day}
	n, err := strconv.Atoi(age[:len(age)-1])
	if err != nil {
		panic("model: bad age " + age)
	}
	return time.Duration(n) * units[age[len(age)-1]]
}
