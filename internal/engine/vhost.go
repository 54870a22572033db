package engine

import (
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/engine/route"
)

// A VHost is a virtual host: a namespace of queues, exchanges and policies.
type VHost struct {
	Name string
	VHostSettings

	e         *Engine
	place     Place
	queues    map[string]*Queue
	exchanges map[string]*Exchange
	policies  policy.List
	operator  policy.List
	replies   map[string]*Channel // by their direct reply-to address
	admin     *Channel
}

// VHostSettings can be changed after a virtual host is made.
type VHostSettings struct {
	// DefaultQueueType is for queues that name none; "" is classic.
	DefaultQueueType string
	Description      string
	Tags             []string
}

var predeclared = [...]struct {
	name, kind string
	flags      Flags
}{
	{"", route.Direct, 0},
	{"amq.direct", route.Direct, 0},
	{"amq.fanout", route.Fanout, 0},
	{"amq.headers", route.Headers, 0},
	{"amq.match", route.Headers, 0},
	{"amq.rabbitmq.trace", route.Topic, Internal},
	{"amq.topic", route.Topic, 0},
}

func (e *Engine) addVHost(name string) *VHost {
	v := &VHost{Name: name, e: e, place: Place{VHost: name}, queues: map[string]*Queue{}, exchanges: map[string]*Exchange{}}
	exchanges := make([]Exchange, len(predeclared))
	for i, x := range predeclared {
		v.addExchange(&exchanges[i], x.name, x.kind, x.flags|Durable, nil)
	}
	e.vhosts[name] = v
	return v
}

// VHost returns the virtual host with that name, or nil.
func (e *Engine) VHost(name string) *VHost { return e.vhosts[name] }

// VHosts returns the virtual hosts by name.
func (e *Engine) VHosts() []*VHost { return byName(e.vhosts) }

// PutVHost makes a virtual host if there is none, and replaces its settings.
func (e *Engine) PutVHost(name string, s VHostSettings) (*VHost, error) {
	if name == "" || len(name) > field.MaxShortString {
		return nil, fmt.Errorf("a vhost's name must have 1 to %d bytes", field.MaxShortString)
	}
	if s.DefaultQueueType == "undefined" {
		s.DefaultQueueType = ""
	}
	if s.DefaultQueueType != "" && Types.Named(s.DefaultQueueType) == nil {
		return nil, fmt.Errorf("vhost %q: the default queue type %q is not classic, quorum or stream", name, s.DefaultQueueType)
	}
	v := e.vhosts[name]
	if v == nil {
		v = e.addVHost(name)
	}
	v.VHostSettings = s
	return v, nil
}

// Delete removes the virtual host with all that is in it, and closes its connections.
func (v *VHost) Delete() error {
	v.e.closeConnections(v, queue.Errorf(queue.ConnectionForced, "vhost '%s' is deleted", v.Name))
	for _, q := range oldestFirst(v.queues) {
		q.delete("its vhost was deleted", nil)
	}
	delete(v.e.vhosts, v.Name)
	return v.e.finish()
}

// Admin returns a channel that belongs to no client. It is in confirm mode, may
// use any queue, survives errors, and must neither consume nor hold a delivery.
func (v *VHost) Admin() *Channel {
	if v.admin == nil {
		v.admin = &Channel{e: v.e, v: v, confirms: true}
		v.admin.serial = v.e.nextSerial()
	}
	return v.admin
}

// Queue returns the queue with that name, or nil.
func (v *VHost) Queue(name string) *Queue { return v.queues[name] }

// Queues returns the queues by name.
func (v *VHost) Queues() []*Queue { return byName(v.queues) }

// Exchange returns the exchange with that name, or nil.
func (v *VHost) Exchange(name string) *Exchange { return v.exchanges[name] }

// Exchanges returns the exchanges by name, the predeclared ones included.
func (v *VHost) Exchanges() []*Exchange { return byName(v.exchanges) }

// Policies returns the policies, or the operator policies, in order of precedence.
func (v *VHost) Policies(operator bool) policy.List { return slices.Clone(*v.list(operator)) }

func (v *VHost) list(operator bool) *policy.List {
	if operator {
		return &v.operator
	}
	return &v.policies
}

// SetPolicy adds or replaces a policy or an operator policy.
func (v *VHost) SetPolicy(spec policy.Spec) error {
	v.e.note(Request{Verb: "policy", Policy: &spec})
	p, err := policy.New(spec, Types)
	if err != nil {
		v.e.record(Event{Kind: PolicyRefused, Place: &v.place, Text: "refused " + err.Error()})
		return firstError(err, v.e.finish())
	}
	list := v.list(p.Operator)
	if old := list.Get(p.Name); list.Put(p) {
		v.e.record(Event{Kind: PolicySet, Place: &v.place, Text: describePolicy(p)})
		v.applyPolicies(old, p)
	}
	return v.e.finish()
}

// DeletePolicy removes a policy or an operator policy. It is a 404 if there is none.
func (v *VHost) DeletePolicy(name string, operator bool) error {
	spec := policy.Spec{Name: name, Operator: operator}
	v.e.note(Request{Verb: "delete-policy", Policy: &spec})
	old := v.list(operator).Get(name)
	if old == nil {
		return queue.Errorf(queue.NotFound, "no %s in vhost '%s'", spec, v.Name)
	}
	v.list(operator).Remove(old)
	v.e.record(Event{Kind: PolicyDeleted, Place: &v.place, Text: old.String() + " deleted"})
	v.applyPolicies(old, nil)
	return v.e.finish()
}

// applyPolicies tells each queue whose policies have changed. Either argument may be nil.
func (v *VHost) applyPolicies(removed, added *policy.Policy) {
	for _, x := range v.exchanges {
		x.Policy = v.policies.ForExchange(x.Name)
	}
	var affected []*Queue
	for _, q := range v.queues {
		if removed != nil && (q.Policy == removed || q.OperatorPolicy == removed) || added != nil && added.SelectsQueue(q.Name, q.Type) {
			affected = append(affected, q)
		}
	}
	slices.SortFunc(affected, byOrder)
	for _, q := range affected {
		if q.matchPolicies() {
			q.configure()
			v.e.routeDeadLetters() // before the next queue changes
		}
	}
}
