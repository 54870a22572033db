package engine

import (
	"cmp"
	"maps"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

const typeArgument = "x-" + queue.QueueType

// An Origin says when a queue or an exchange was first declared, and by whom.
type Origin struct {
	At Time
	// Conn is "" for the broker's own administration.
	Conn string
}

func (ch *Channel) origin() Origin {
	if ch.conn == nil {
		return Origin{At: ch.e.Now()}
	}
	return Origin{ch.e.Now(), ch.conn.Name}
}

func (ch *Channel) declare(o op.DeclareQueue) (reply Result, err error) {
	switch name := stripLineBreaks(o.Name); {
	case strings.HasPrefix(name, replyTo):
		reply, err = ch.v.declareReplyAddress(name)
	case o.Flags.Has(op.Passive):
		reply, err = ch.inspectQueue(name, o.Flags)
	default:
		reply, err = ch.declareQueue(name, o.Flags, o.Args)
	}
	if err == nil && ch.conn != nil {
		ch.lastQueue = reply.Name
	}
	return reply, err
}

// inspectQueue counts as use even if it is then refused.
func (ch *Channel) inspectQueue(name string, flags op.Flags) (Result, error) {
	q, err := ch.v.FindQueue(name)
	if err != nil {
		return Result{}, err
	}
	return q.declared(flags), ch.checkAccess(q)
}

func (q *Queue) declared(flags op.Flags) Result {
	reply := Result{Name: q.Name}
	if !flags.Has(op.NoWait) { // with no reply to make, RabbitMQ does not ask the queue
		reply.Messages, reply.Consumers = q.machine.Declared(q.v.e.Now())
		q.collect()
	}
	return reply
}

func (ch *Channel) declareQueue(name string, flags op.Flags, args field.Table) (Result, error) {
	v := ch.v
	kind, set := args[typeArgument]
	untyped := !set && v.Untyped()
	effective := args // which differ from those kept only in an empty type
	if !set || kind == "" && v.e.Profile().EmptyTypeIsDefault {
		effective = queue.With(args, queue.QueueType, v.DefaultType(flags))
	}
	if !set {
		args = effective
	}
	if flags.Has(op.Exclusive) {
		if ch.conn == nil {
			return Result{}, queue.Errorf(queue.PreconditionFailed, "an exclusive queue needs a connection to belong to")
		}
		flags &^= op.Durable
	}
	if name == "" {
		if t := v.e.Types().Named(field.Plain(effective[typeArgument])); t != nil && t.Replicated {
			return Result{}, queue.Errorf(queue.PreconditionFailed, "Cannot declare a server-named queue for type %s", t.Module)
		}
		name = ch.e.generateName("amq.gen-")
	} else if err := checkNewName(v.queueResource(name)); err != nil {
		return Result{}, err
	}
	if q := v.queues[name]; q != nil {
		if err := ch.checkRedeclare(q, flags, args, untyped); err != nil {
			ch.refused = op.DeclareQueue{Name: name, Flags: flags, Args: args}
			return Result{}, err
		}
		return q.declared(flags), nil
	}
	t, err := v.checkNewQueue(v.queueResource(name), flags, effective)
	if err != nil {
		return Result{}, err
	}
	var owner *Conn
	if flags.Has(op.Exclusive) {
		owner = ch.conn
	}
	q := v.addQueue(name, t, flags, args, owner)
	q.untyped, q.Origin = untyped, ch.origin()
	return Result{Name: name}, nil
}

// Untyped reports whether the vhost names no default type at all, not even classic.
func (v *VHost) Untyped() bool { return v.e.Profile().LeavesTypeOut && v.DefaultQueueType == "" }

// DefaultType returns the type of a queue that names none: the vhost's, unless the queue could not be of that type.
func (v *VHost) DefaultType(flags op.Flags) string {
	types := v.e.Types()
	t := types.Named(cmp.Or(v.DefaultQueueType, v.e.Profile().Node.DefaultQueueType, types[0].Name))
	if unfitFor(t, flags) != "" {
		t = types[0]
	}
	return t.Name
}

// unfitFor returns the property that the type cannot have, or "".
func unfitFor(t *queue.Type, flags op.Flags) string {
	switch {
	case !t.Replicated:
		return ""
	case flags.Has(op.AutoDelete):
		return "auto-delete"
	case flags.Has(op.Exclusive):
		return "exclusive-owner"
	case !flags.Has(op.Durable):
		return "non-durable"
	}
	return ""
}

func (v *VHost) checkNewQueue(r queue.Resource, flags op.Flags, args field.Table) (*queue.Type, error) {
	if err := checkExchangeArgument(r, args, "x-"+queue.DeadLetterExchange); err != nil {
		return nil, err
	}
	t, err := v.e.Types().CheckArguments(r, args)
	if err != nil {
		return nil, err
	}
	if p := v.e.Profile(); p.RefusesTransient && !flags.Has(op.Durable) && !flags.Has(op.Exclusive) {
		return nil, v.e.errDeprecated("transient_nonexcl_queues")
	} else if _, set := args["x-"+queue.MasterLocator]; set && p.RefusesMasterLocator {
		return nil, v.e.errDeprecated("queue_master_locator")
	}
	if property := unfitFor(t, flags); property != "" {
		return nil, queue.Errorf(queue.PreconditionFailed, "invalid property '%s' for %s", property, r)
	}
	if t.Check != nil {
		err = t.Check(r, args, v.e.options.Profile.Rules)
	}
	return t, err
}

func (e *Engine) errDeprecated(feature string) error {
	if _, configured := e.Profile().Node.Permits[feature]; configured {
		return queue.Errorf(queue.InternalError, "Feature `%s` is deprecated.\n"+
			"Its use is not permitted per the configuration (overriding the default, which is permitted):\n"+
			"    \"deprecated_features.permit.%[1]s = false\"\nIts use will not be permitted by default in a future minor RabbitMQ version.", feature)
	}
	return queue.Errorf(queue.InternalError, "Feature `%s` is deprecated.\nBy default, this feature is not permitted anymore.\n"+
		"The feature will be removed from a future major RabbitMQ version, regardless of the configuration; actual version to be determined.\n"+
		"To continue using this feature when it is not permitted by default, set the following parameter in your configuration:\n"+
		`    "deprecated_features.permit.%[1]s = true"`, feature)
}

// withoutType returns the arguments as a broker has them that did not fill in the type.
func withoutType(args field.Table, untyped bool) field.Table {
	if untyped {
		args = maps.Clone(args)
		delete(args, typeArgument)
	}
	return args
}

// checkRedeclare compares only what the queue's type knows, and validates nothing.
func (ch *Channel) checkRedeclare(q *Queue, flags op.Flags, args field.Table, untyped bool) error {
	if flags.Has(op.Exclusive) != (q.Owner != nil) {
		return q.errLocked()
	}
	if err := firstError(ch.checkAccess(q), checkSameFlags(q.resource(), flags, q.Flags, op.Durable, op.AutoDelete)); err != nil {
		return err
	}
	current := q.Args
	if !field.Equivalent(args[typeArgument], current[typeArgument]) { // no type at all is the same as classic
		args, current = withoutType(args, untyped), withoutType(current, q.untyped)
	}
	for _, key := range q.Type.Arguments {
		if err := checkSameArgument(q.resource(), "x-"+key, args, current); err != nil {
			return err
		}
	}
	return nil
}

// checkAccess keeps other connections from an exclusive queue, and all from one that is down.
func (ch *Channel) checkAccess(q *Queue) error {
	if q.downFor(ch) {
		return q.errDown()
	}
	if q.Owner != nil && ch.conn != nil && q.Owner != ch.conn {
		return q.errLocked()
	}
	return nil
}

func (q *Queue) errLocked() error {
	return queue.Errorf(queue.ResourceLocked, "cannot obtain exclusive access to locked %s. It could be originally declared "+
		"on another connection or the exclusive property value does not match that of the original declaration.", q.resource())
}

// queueName reads "" as the queue that the channel last declared.
func (ch *Channel) queueName(name string) (string, error) {
	name = cmp.Or(name, ch.lastQueue)
	if name == "" {
		return "", queue.Errorf(queue.NotFound, "no previously declared queue")
	}
	return name, nil
}

// findQueue returns a queue that the channel may use.
func (ch *Channel) findQueue(name string) (*Queue, error) {
	name, err := ch.queueName(name)
	if err != nil {
		return nil, err
	}
	q := ch.v.queues[name] // a get, a consume and a purge keep the line breaks in a name
	if q == nil {
		return nil, notFound(ch.v.queueResource(name))
	}
	return q, ch.checkAccess(q)
}

// FindQueue returns the queue that a client means by a name, or a 404.
func (v *VHost) FindQueue(name string) (*Queue, error) {
	name = stripLineBreaks(name)
	if q := v.queues[name]; q != nil {
		return q, nil
	}
	return nil, notFound(v.queueResource(name))
}

func (ch *Channel) deleteQueue(o op.DeleteQueue) (ready int, err error) {
	name, err := ch.queueName(o.Name)
	q := ch.v.queues[stripLineBreaks(name)]
	if q == nil {
		return 0, err
	}
	if err = ch.checkAccess(q); err == nil {
		ready, err = q.machine.CheckDelete(o.Flags.Has(op.IfUnused), o.Flags.Has(op.IfEmpty))
	}
	if err == nil {
		q.delete(0, nil)
	}
	return ready, err
}

func (ch *Channel) purge(name string) (n int, err error) {
	q, err := ch.findQueue(name)
	if err == nil {
		n, err = q.machine.Purge(ch.e.Now(), q.effects())
		q.collect()
		if q.forwarder != nil && ch.e.Profile().Rules.PurgeTakesHeld {
			q.forwarder.abandon(Event{Kind: Purged})
		}
	}
	return n, err
}
