package policy

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/text/spell"
)

// A key describes the values that a policy may give to one key.
type key struct {
	want     string
	valid    func(v any) bool
	operator bool // an operator policy may set it too
}

func (k key) forOperators() key {
	k.operator = true
	return k
}

func between(least, most int64, want string) key {
	return key{want: want, valid: func(v any) bool {
		n, ok := field.Int(v)
		return ok && least <= n && n <= most
	}}
}

func atLeast(least int64) key {
	return between(least, math.MaxInt64, fmt.Sprintf("a whole number of %d or more", least))
}

func text(want string, valid func(string) bool) key {
	return key{want: want, valid: func(v any) bool {
		s, ok := v.(string)
		return ok && valid(s)
	}}
}

func oneOf(values []string) key {
	return text(fmt.Sprintf("one of %q", values), func(s string) bool { return slices.Contains(values, s) })
}

var anyText = text("text", func(string) bool { return true })

// Keys are those that a broker's policies may set.
type Keys map[string]key

// With returns the keys and some more, which replace any of the same name.
func (keys Keys) With(more Keys) Keys {
	all := maps.Clone(keys)
	maps.Copy(all, more)
	return all
}

// Without returns the keys less one.
func (keys Keys) Without(name string) Keys {
	rest := maps.Clone(keys)
	delete(rest, name)
	return rest
}

// The keys of mirroring that depend on each other.
const (
	MirrorMode   = "ha-mode"
	mirrorParams = "ha-params"
)

// MirroringKeys are those of classic queue mirroring, which changes nothing on one node.
var MirroringKeys = Keys{
	MirrorMode:               oneOf([]string{"all", "exactly", "nodes"}).forOperators(),
	mirrorParams:             {valid: func(any) bool { return true }, operator: true}, // checkMirroring has the mode
	"ha-sync-mode":           oneOf([]string{"manual", "automatic"}).forOperators(),
	"ha-sync-batch-size":     atLeast(1),
	"ha-promote-on-shutdown": oneOf([]string{"always", "when-synced"}),
	"ha-promote-on-failure":  oneOf([]string{"always", "when-synced"}),
}

// NarrowKeys are two of the usual keys, as they were before RabbitMQ 4.
var NarrowKeys = Keys{
	queue.DeliveryLimit: atLeast(0).forOperators(),
	queue.MasterLocator: oneOf(masterLocators),
}

// RetryKeys are those of delayed retry, and the timeout that came with them.
var RetryKeys = Keys{
	queue.RetryType:           oneOf(queue.RetryTypes).forOperators(),
	queue.RetryMin:            atLeast(1).forOperators(),
	queue.RetryMax:            atLeast(1).forOperators(),
	queue.DisconnectedTimeout: atLeast(0),
}

var masterLocators = []string{"client-local", "min-masters", "random"}

// UsualKeys are those of RabbitMQ 4.2.
var UsualKeys = Keys{
	AlternateExchange:          anyText,
	queue.DeadLetterExchange:   anyText,
	queue.DeadLetterRoutingKey: anyText,
	queue.DeadLetterStrategy:   oneOf(queue.Strategies),
	queue.ConsumerTimeout:      atLeast(0),
	queue.MessageTTL:           atLeast(0).forOperators(),
	queue.Expires:              atLeast(1).forOperators(),
	queue.MaxLength:            atLeast(0).forOperators(),
	queue.MaxLengthBytes:       atLeast(0).forOperators(),
	queue.MaxInMemoryLength:    atLeast(0).forOperators(),
	queue.MaxInMemoryBytes:     atLeast(0).forOperators(),
	queue.TargetGroupSize:      atLeast(1).forOperators(),
	queue.DeliveryLimit:        between(math.MinInt64, math.MaxInt64, "a whole number").forOperators(),
	queue.Overflow:             oneOf(queue.OverflowModes).forOperators(),
	queue.QueueVersion:         between(1, 2, "1 or 2").forOperators(),
	queue.QueueMode:            oneOf(queue.QueueModes),
	queue.LeaderLocator:        oneOf([]string{"client-local", "balanced", "random", "least-leaders"}),
	queue.MasterLocator:        oneOf(append([]string{"balanced", "least-leaders"}, masterLocators...)).forOperators(),
	queue.InitialClusterSize:   atLeast(0),
	queue.SegmentSize:          between(0, queue.MaxSegmentSize, "a whole number from 0 to 3000000000"),
	queue.FilterSize:           {want: "a whole number from 16 to 255", valid: queue.ValidFilterSize},
	queue.MaxAge: text(`a number and one of the units Y, M, D, h, m and s, such as "7D"`, func(s string) bool {
		_, ok := queue.ParseAge(s)
		return ok
	}),
}

// Check says why a policy, or an operator policy, cannot set a key to that value.
func (keys Keys) Check(name string, value any, operator bool) error {
	k, known := keys[name]
	switch {
	case !known:
		if nearest := spell.Meant(name, slices.Sorted(maps.Keys(keys))); nearest != "" {
			return fmt.Errorf("a policy cannot set %q; did you mean %q?", name, nearest)
		}
		return fmt.Errorf("a policy cannot set %q", name)
	case operator && !k.operator:
		return fmt.Errorf("an operator policy cannot set %q", name)
	case !k.valid(value):
		shown := field.Plain(value)
		if _, isText := value.(string); isText {
			shown = fmt.Sprintf("the text %q", value)
		}
		return fmt.Errorf("%s is %s, and must be %s", name, shown, k.want)
	}
	return nil
}

func checkRetry(definition field.Table) error {
	kind, hasKind := definition[queue.RetryType]
	least, hasLeast := field.Int(definition[queue.RetryMin])
	if hasKind && kind != queue.RetryDisabled && !hasLeast {
		return fmt.Errorf("%s is %q, which needs %s", queue.RetryType, kind, queue.RetryMin)
	}
	if most, hasMost := field.Int(definition[queue.RetryMax]); hasMost && most < least {
		return fmt.Errorf("%s is %d, and must be at least %s", queue.RetryMax, most, queue.RetryMin)
	}
	return nil
}

func checkMirroring(definition field.Table) error {
	params, hasParams := definition[mirrorParams]
	count, _ := field.Int(params)
	nodes, _ := params.([]any)
	switch mode := definition[MirrorMode]; {
	case mode == nil && slices.ContainsFunc(field.Keys(definition), func(name string) bool { return MirroringKeys[name].valid != nil }):
		return errors.New("the other ha-* keys need ha-mode")
	case mode == "all" && hasParams:
		return errors.New(`ha-mode "all" takes no ha-params`)
	case mode == "exactly" && count < 1:
		return errors.New(`ha-mode "exactly" needs ha-params, a whole number of 1 or more`)
	case mode == "nodes" && (len(nodes) == 0 || slices.ContainsFunc(nodes, func(node any) bool { return !anyText.valid(node) })):
		return errors.New(`ha-mode "nodes" needs ha-params, a list of names`)
	}
	return nil
}
