package upgrade

import (
	"cmp"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// compare reports how a queue that both versions accept differs between them.
func (t *trial) compare(old, next *engine.Queue) {
	for _, pair := range [][2]*policy.Policy{{old.Policy, next.Policy}, {old.OperatorPolicy, next.OperatorPolicy}} {
		// The loss of a policy that is refused outright is that policy's finding.
		gone := pair[1] == nil && pair[0] != nil && t.v.Policies(pair[0].Operator).Get(pair[0].Name) == nil
		if before, after := policyName(pair[0]), policyName(pair[1]); before != after && !gone {
			t.find(explain.CodeUpgradePolicy, old.Name, "narrow the policy with its pattern or apply-to, if that is not meant",
				"queue %q is under %s in %s, and under %s in %s", old.Name, before, t.from, after, t.to)
		}
	}
	var keys []string
	for _, s := range slices.Concat(old.Config, next.Config) {
		keys = append(keys, s.Key)
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		t.compareSetting(old, next, key)
	}
	for _, trait := range traits {
		before, after := trait.says(old, &t.old.Profile().Rules), trait.says(next, &t.next.Profile().Rules)
		if before != after && before != "" && after != "" {
			fix := trait.fix + "; once you have reviewed it, leave it out with --ignore " + explain.CodeUpgradeBehaviour + ":" + old.Name
			t.find(explain.CodeUpgradeBehaviour, old.Name, fix, "queue %q: in %s, %s; in %s, %s", old.Name, t.from, before, t.to, after)
		}
	}
}

func policyName(p *policy.Policy) string {
	if p == nil {
		return "no policy"
	}
	return p.String()
}

func (t *trial) compareSetting(old, next *engine.Queue, key string) {
	before, after := old.Config.Get(key), next.Config.Get(key)
	fix := "set it in one place only"
	switch {
	case before != nil && after != nil && field.Equivalent(before.Value, after.Value):
		return
	case old.Args["x-"+key] != nil && next.Args["x-"+key] == nil: // the argument is refused
		return
	case key == queue.ConsumerTimeout && cmp.Or(before, after).Source == queue.FromDefault && (before == nil || after == nil):
		return // that is the node's setting, and true of every queue of the type
	case after == nil:
		fix = "do without it, or use a type of queue that has it"
	case after.Source == queue.FromDefault && key == queue.DeliveryLimit:
		fix = "set delivery-limit on purpose (-1 is no limit), and give the queue a dead-letter exchange"
	case before == nil:
		fix = "remove it, if it is not meant to take effect"
	}
	show := func(s *queue.Setting) string {
		if s == nil {
			return "no " + key + " in force"
		}
		return s.String() + either(s.Source == queue.FromArgument, "", ",")
	}
	t.find(explain.CodeUpgradeSetting, old.Name, fix, "queue %q has %s in %s, and %s in %s", old.Name, show(before), t.from, show(after), t.to)
}

// A trait is one rule as it touches a queue. says puts it in words, which are "" if it does not touch it.
type trait struct {
	says func(q *engine.Queue, r *queue.Rules) string
	fix  string
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

func isQuorum(q *engine.Queue) bool { return q.Type.Has(queue.DeliveryLimit) }

// chosen reports whether a quorum queue has a setting other than by default.
func chosen(q *engine.Queue, key string) bool {
	s := q.Config.Get(key)
	return isQuorum(q) && s != nil && s.Source != queue.FromDefault
}

var traits = []trait{
	{func(q *engine.Queue, r *queue.Rules) string {
		switch limit := q.Config.Get(queue.DeliveryLimit); {
		case !isQuorum(q):
			return ""
		case limit.Int(0) < 0 && r.NegativeLimitBites:
			return "its negative delivery limit allows no return at all"
		case limit == nil || limit.Int(0) < 0:
			return "it has no delivery limit, and a requeued message goes to the " + either(r.Counting == queue.CountFailures, "head", "tail")
		}
		return "a requeued message goes to the head, and " + either(r.Counting == queue.CountFailures,
			"only basic.reject and a lost channel count towards the delivery limit, so a basic.nack can loop for ever",
			"every return counts towards the delivery limit")
	}, "requeue with basic.reject where a retry should count, and set delivery-limit on purpose"},
	{func(q *engine.Queue, r *queue.Rules) string {
		return either(isQuorum(q), [...]string{
			queue.NoPriorities:     "it ignores the priority of a message",
			queue.TwoPriorities:    "it serves two messages of priority above 4 for each of the others",
			queue.StrictPriorities: "it serves 32 priorities strictly, and a message with none has 4",
		}[r.Priorities], "")
	}, "nothing, unless its publishers set a priority; if they do, check that the new order suits you"},
	{func(q *engine.Queue, r *queue.Rules) string {
		return either(chosen(q, queue.MaxLengthBytes), "max-length-bytes counts "+either(r.PropertiesCount, "bodies, properties and headers", "bodies alone"), "")
	}, "allow in the limit for the size of each message's properties"},
	{func(q *engine.Queue, r *queue.Rules) string {
		return either(chosen(q, queue.ConsumerTimeout), "its consumer-timeout "+either(r.TimeoutCancels, "cancels the consumer and leaves the channel open", "closes the channel"), "")
	}, "have the consumer subscribe again both when it is cancelled and when its channel closes"},
	{func(q *engine.Queue, r *queue.Rules) string {
		return either(chosen(q, queue.Expires), "a policy change "+either(r.PolicyIsNoUse, "does not renew", "renews")+" its expires, and a declare "+either(r.DeclareRenewsQuorum, "does", "does not"), "")
	}, "keep a consumer on the queue, or make expires longer"},
	{func(q *engine.Queue, r *queue.Rules) string {
		return either(isQuorum(q) && q.Config.Get(queue.SingleActiveConsumer).True(),
			"the single active consumer is "+either(r.SuccessionByAge, "the oldest", "the one of highest priority, and then of largest prefetch"), "")
	}, "give its consumers the same x-priority and prefetch"},
	{func(q *engine.Queue, r *queue.Rules) string {
		holder, can := q.Machine().(queue.Holder)
		return either(can && holder.Holding(), "a purge "+either(r.PurgeTakesHeld, "removes", "spares")+" the dead letters that it holds under at-least-once", "")
	}, "purge it only once its dead letters have been forwarded"},
}
