package profile

import (
	"maps"
	"slices"

	"github.com/rabbitsim/rabbitsim/classic"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/quorum"
	"github.com/rabbitsim/rabbitsim/stream"
)

// RabbitMQ42 is RabbitMQ as recorded from version 4.2.5. The others are written as departures from it.
var RabbitMQ42 = Profile{
	Name: "4.2", Version: "4.2.5",
	Types:     queue.Types{queue.Unseal(classic.Type), queue.Unseal(quorum.Type), queue.Unseal(stream.Type)},
	Exchanges: append(slices.Clone(exchange.Kinds), exchange.LocalRandom), PolicyKeys: policy.UsualKeys, MaxBody: message.MaxBody,
	Atoms:      []string{"", "all", "any", "classic", "default", "error", "exchange", "false", "header", "match", "none", "ok", "queue", "quorum", "random", "stream", "true", "undefined"},
	Management: management42,
	MinFrame:   8192, Mechanisms: []string{"PLAIN", "AMQPLAIN", "ANONYMOUS"},
}

// Textbook is RabbitMQ as it is often taught.
var Textbook = derive(RabbitMQ42, "textbook", RabbitMQ42.Version, func(p *Profile, _, _, _ *queue.Type) {
	p.Rules = queue.Rules{ArgumentsWin: true, DeclareRenewsQuorum: true, RefuseQuorumRejectDLX: true}
	p.RoutesDelayedTopics = true
})

// RabbitMQ41 is RabbitMQ as recorded from version 4.1.3.
var RabbitMQ41 = derive(RabbitMQ42, "4.1", "4.1.3", func(p *Profile, _, _, _ *queue.Type) {
	p.Rules.DropsReversed = true
	p.CommitsToMissing, p.RoutesDelayedTopics = true, true
	p.Management, p.LosesTransientExchanges = management41, true
	p.Files = Files{NoMark: true, NoTripleQuotes: true, BootsWithoutBackend: true, ExchangeNeedsDurable: true, AnyExchangeName: true, TopicNeedsKey: true}
	p.Rules.Wording.SingleActiveGet = "cannot obtain access to locked %s. basic.get operations are not supported by quorum queues with single active consumer"
})

// RabbitMQ313 is RabbitMQ as recorded from version 3.13.7.
var RabbitMQ313 = derive(RabbitMQ42, "3.13", "3.13.7", func(p *Profile, classic, quorum, stream *queue.Type) {
	p.Rules = queue.Rules{
		Priorities: queue.NoPriorities, Counting: queue.CountLocalReturns, NegativeLimitBites: true,
		LiftingKeepsBlock: true, DropsReversed: true, ConsumersByTag: true, SuccessionByAge: true, CancelLeavesIdle: true,
		Wording: queue.Wording{
			StreamPrefetch:  "consumer prefetch count is not set for '%s'",
			StreamAutoAck:   "automatic acknowledgement not supported by stream queues %s",
			SingleActiveGet: RabbitMQ41.Rules.Wording.SingleActiveGet,
		},
	}
	p.PolicyKeys = p.PolicyKeys.With(policy.MirroringKeys).With(policy.NarrowKeys)
	p.MaxBody, p.Atoms = 128<<20, append(slices.Clone(p.Atoms), "Direct")
	p.Exchanges, p.CommitsToMissing, p.RoutesDelayedTopics = exchange.Kinds, true, true
	p.MinFrame, p.Mechanisms = 4096, []string{"PLAIN", "AMQPLAIN"}
	p.LeavesTypeOut, p.ResumesDeaths = true, true
	p.Management, p.TopicsSkipCC = management313, true
	p.Files, p.LosesTransientExchanges = RabbitMQ41.Files, true
	p.Files.AnyDefaultQueueType = true

	classic.Arguments = slices.DeleteFunc(classic.Arguments, func(key string) bool { return key == queue.LeaderLocator })
	classic.Unsupported = append(classic.Unsupported, queue.LeaderLocator)
	classic.ConsumerArguments = []string{"x-cancel-on-ha-failover", "x-priority", "x-credit"}
	quorum.ConsumerArguments = []string{"x-priority", "x-credit"}
	stream.ConsumerArguments = []string{"x-stream-offset", "x-credit"}
	mirroring := slices.Sorted(maps.Keys(policy.MirroringKeys))
	quorum.Unsupported, stream.Unsupported = append(quorum.Unsupported, mirroring...), append(stream.Unsupported, mirroring...)
	setKeys(quorum, queue.Key{Name: queue.DeliveryLimit, Winner: queue.SmallerWins}, queue.Key{Name: queue.Expires, Winner: queue.PolicyWins})
})

// RabbitMQ43 is RabbitMQ as recorded from version 4.3.5.
var RabbitMQ43 = derive(RabbitMQ42, "4.3", "4.3.5", func(p *Profile, classic, quorum, stream *queue.Type) {
	p.Rules = queue.Rules{
		Priorities: queue.StrictPriorities, Counting: queue.CountFailures,
		PropertiesCount: true, PurgeTakesHeld: true, PolicyIsNoUse: true, TimeoutCancels: true,
	}
	p.Exchanges = append(slices.Clone(p.Exchanges), exchange.ModulusHash)
	p.PolicyKeys = p.PolicyKeys.With(policy.RetryKeys).Without(queue.MasterLocator)
	p.MaxHashes, p.RoutesDelayedTopics = 2, true
	p.RefusesTransient, p.RefusesMasterLocator, p.RefusesReplyBinding = true, true, true
	p.EmptyTypeIsDefault, p.NoGlobalPrefetch, p.PassiveNeedsPermission = true, true, true
	p.Management = management43

	classic.Checks = map[string]queue.Check{queue.QueueMode: queue.AnyValue, queue.QueueVersion: queue.VersionsFrom(2)}
	for _, t := range []*queue.Type{classic, stream} {
		t.Keys = slices.DeleteFunc(t.Keys, func(k queue.Key) bool { return k.Name == queue.ConsumerTimeout })
	}
	stream.Arguments = slices.Insert(stream.Arguments, slices.Index(stream.Arguments, queue.InitialClusterSize), queue.FilterSize)
	quorum.Arguments = append(quorum.Arguments, queue.DisconnectedTimeout, queue.ConsumerTimeout, queue.RetryType, queue.RetryMin, queue.RetryMax)
	quorum.ConsumerArguments = []string{"x-priority", "x-" + queue.ConsumerTimeout}
	setKeys(quorum,
		queue.Key{Name: queue.RetryType, Winner: queue.PolicyWins},
		queue.Key{Name: queue.RetryMin, Winner: queue.SmallerWins},
		queue.Key{Name: queue.RetryMax, Winner: queue.SmallerWins},
	)
})

// derive returns a changed copy of a profile. The change may edit its queue types in place.
func derive(p Profile, name, version string, change func(p *Profile, classic, quorum, stream *queue.Type)) Profile {
	p.Name, p.Version, p.Types = name, version, slices.Clone(p.Types)
	for i, original := range p.Types {
		t := *original
		t.Arguments, t.Keys, t.Unsupported = slices.Clone(t.Arguments), slices.Clone(t.Keys), slices.Clone(t.Unsupported)
		p.Types[i] = &t
	}
	change(&p, p.Types[0], p.Types[1], p.Types[2])
	return p
}

// setKeys replaces a type's keys of the same names, and adds the rest.
func setKeys(t *queue.Type, keys ...queue.Key) {
	for _, key := range keys {
		if i := slices.IndexFunc(t.Keys, func(k queue.Key) bool { return k.Name == key.Name }); i >= 0 {
			t.Keys[i] = key
		} else {
			t.Keys = append(t.Keys, key)
		}
	}
}
