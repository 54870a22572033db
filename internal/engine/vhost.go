package engine

import (
	"fmt"
	"maps"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

// A VHost is a virtual host: a namespace of queues, exchanges and policies.
type VHost struct {
	// PutVHost has its name and its settings.
	op.PutVHost
	// Limits bind clients, and not the administration.
	Limits access.Limits
	// Counts are its message_stats.
	Counts Counts

	e            *Engine
	faults       faults
	losses       losses
	latestLosses latestLosses
	// firstEvent counts the events of the trace before its own.
	firstEvent   int
	place        Place
	queues       map[string]*Queue
	exchanges    map[string]*Exchange
	policies     policy.List
	operator     policy.List
	replies      map[string]*Channel // by their direct reply-to address
	adminChannel *Channel
	routings     uint64 // counts them
	// recovering is set while a restart takes away what Mnesia did not keep.
	recovering bool
}

var predeclared = [...]struct {
	name, kind string
	flags      op.Flags
}{
	{"", exchange.Direct, 0},
	{"amq.direct", exchange.Direct, 0},
	{"amq.fanout", exchange.Fanout, 0},
	{"amq.headers", exchange.Headers, 0},
	{"amq.match", exchange.Headers, 0},
	{"amq.rabbitmq.trace", exchange.Topic, op.Internal},
	{"amq.topic", exchange.Topic, 0},
}

func (e *Engine) addVHost(name string) *VHost {
	v := &VHost{PutVHost: op.PutVHost{Name: name}, e: e, place: Place{VHost: name}, queues: map[string]*Queue{}, exchanges: map[string]*Exchange{}}
	exchanges := make([]Exchange, len(predeclared))
	for i, x := range predeclared {
		v.addExchange(&exchanges[i], x.name, x.kind, x.flags|op.Durable, nil)
	}
	v.BeginAfresh()
	v.takeDefaults()
	e.vhosts[name] = v
	return v
}

// takeDefaults gives a new vhost every policy of the configuration that matches it, and the first limits that do.
func (v *VHost) takeDefaults() {
	for _, d := range v.e.Profile().Node.Defaults {
		switch {
		case !d.Matches(v.Name):
		case d.Policy != nil:
			if p, err := policy.New(*d.Policy, v.e.Types(), v.e.Profile().PolicyKeys); err == nil { // reading the configuration reports an error
				v.operator.Put(p)
			}
		case v.Limits == nil:
			v.Limits = maps.Clone(d.Limits)
		}
	}
}

// VHost returns the virtual host with that name, or nil.
func (e *Engine) VHost(name string) *VHost { return e.vhosts[name] }

// VHosts returns the virtual hosts by name.
func (e *Engine) VHosts() []*VHost { return byName(e.vhosts) }

func (e *Engine) putVHost(s op.PutVHost) error {
	name := s.Name
	if name == "" || len(name) > field.MaxShortString {
		return fmt.Errorf("a vhost's name must have 1 to %d bytes", field.MaxShortString)
	}
	if s.DefaultQueueType == "undefined" {
		s.DefaultQueueType = ""
	}
	if s.DefaultQueueType != "" && e.Types().Named(s.DefaultQueueType) == nil {
		return fmt.Errorf("vhost %q: the default queue type %q is not classic, quorum or stream", name, s.DefaultQueueType)
	}
	v := e.vhosts[name]
	if v == nil {
		v = e.addVHost(name)
		v.letDefaultUsersIn()
		v.letAdministratorsIn()
	}
	v.PutVHost = s
	return nil
}

func (v *VHost) delete() {
	v.e.closeConnections(v.e.connectionsOf(v), queue.Errorf(queue.ConnectionForced, "vhost '%s' is deleted", v.Name))
	for _, q := range oldestFirst(v.queues) {
		q.delete(VHostDeleted, nil)
	}
	for _, u := range v.e.Users() {
		u.Forget(v.Name)
	}
	delete(v.e.vhosts, v.Name)
	v.e.announce(&Event{Kind: VHostEnded, Place: &v.place}, Involved{})
}

// Rules returns those of the broker's profile.
func (v *VHost) Rules() queue.Rules { return v.e.Profile().Rules }

// admin makes its channel at the first operation, as that uses up a serial number.
func (v *VHost) admin() *Channel {
	if v.adminChannel == nil {
		v.adminChannel = &Channel{numbered: numbered{v.e.nextSerial()}, e: v.e, v: v, confirms: true}
	}
	return v.adminChannel
}

// Queue returns the queue with that name, or nil.
func (v *VHost) Queue(name string) *Queue { return v.queues[name] }

// Queues returns the queues by name.
func (v *VHost) Queues() []*Queue { return byName(v.queues) }

// Exchange returns the exchange with that name, or nil.
func (v *VHost) Exchange(name string) *Exchange { return v.exchanges[name] }

// Exchanges returns the exchanges by name, the predeclared ones included.
func (v *VHost) Exchanges() []*Exchange { return byName(v.exchanges) }
