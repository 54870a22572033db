package profile

import (
	"cmp"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A Node is what a node's configuration can change. The zero value has RabbitMQ's defaults.
type Node struct {
	// ConsumerTimeout is in milliseconds.
	ConsumerTimeout  int64
	MaxMessageSize   int
	DefaultQueueType string
	// Heartbeat, in seconds, FrameMax and ChannelMax are proposed to clients. Nil is the default, and 0 none.
	Heartbeat, FrameMax, ChannelMax *int
	// Mechanisms are the ways to log in, and LoginFrom is the part of a certificate that names its user.
	Mechanisms []string
	LoginFrom  string
	// AlternativeKind, which is "dns" if empty, and AlternativeIndex pick one of a certificate's alternative names.
	AlternativeKind  string
	AlternativeIndex int
	// HasTLS says that the configuration sets TLS up, and so would name EXTERNAL if it were wanted.
	HasTLS bool
	// Permits says, by name, whether a deprecated feature may be used.
	Permits map[string]bool
	// Defaults are given to each new vhost.
	Defaults []VHostDefault
}

// A VHostDefault is an operator policy, or else limits, for the vhosts whose names it matches.
type VHostDefault struct {
	Matches func(vhost string) bool
	Policy  *op.SetPolicy
	Limits  map[string]int64
}

// The deprecated features that a node can permit or deny.
const (
	TransientQueues = "transient_nonexcl_queues"
	GlobalQos       = "global_qos"
	MasterLocator   = "queue_master_locator"
)

// DefaultTimeout returns the consumer timeout of a queue that sets none.
func (n Node) DefaultTimeout() *queue.Setting {
	if n.ConsumerTimeout == 0 {
		return queue.ConsumerTimeoutKey.Default
	}
	return queue.Default(queue.ConsumerTimeout, n.ConsumerTimeout)
}

// On returns the profile as it is on a node with that configuration.
func (p Profile) On(n Node) Profile {
	p.Node, p.MaxBody = n, cmp.Or(n.MaxMessageSize, p.MaxBody)
	p.Node.Permits = map[string]bool{} // only those that depart from the default
	for feature, denied := range map[string]*bool{TransientQueues: &p.RefusesTransient, GlobalQos: &p.NoGlobalPrefetch, MasterLocator: &p.RefusesMasterLocator} {
		if permitted, set := n.Permits[feature]; set && permitted == *denied {
			*denied, p.Node.Permits[feature] = !permitted, permitted
		}
	}
	if p.LeavesTypeOut { // such a broker takes the setting, and does nothing with it
		p.Node.DefaultQueueType = ""
	}
	if n.ConsumerTimeout == 0 {
		return p
	}
	key := queue.ConsumerTimeoutKey
	key.Default = n.DefaultTimeout()
	return derive(p, p.Name, p.Version, func(p *Profile, _, _, _ *queue.Type) {
		for _, t := range p.Types {
			if slices.ContainsFunc(t.Keys, func(k queue.Key) bool { return k.Name == key.Name }) {
				setKeys(t, key)
			}
		}
	})
}
