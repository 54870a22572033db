package engine

import (
	"cmp"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// Declared is the reply to a queue's declare.
type Declared struct {
	Name                string
	Messages, Consumers int
}

const typeArgument = "x-" + queue.QueueType

// DeclareQueue makes a queue, or checks that the existing one is alike. It reads
// Durable, AutoDelete, Exclusive, Passive and NoWait. The name "" asks for a generated one.
func (ch *Channel) DeclareQueue(name string, flags Flags, args field.Table) (reply Declared, err error) {
	if err := ch.begin(Request{Verb: "queue", Words: [3]string{name}, Flags: flags, Args: args}); err != nil {
		return reply, err
	}
	switch name = stripLineBreaks(name); {
	case strings.HasPrefix(name, replyTo):
		reply, err = ch.v.declareReplyAddress(name)
	case flags.Has(Passive):
		reply, err = ch.inspectQueue(name, flags)
	default:
		reply, err = ch.declareQueue(name, flags, args)
	}
	if err == nil && ch.conn != nil {
		ch.lastQueue = reply.Name
	}
	return reply, ch.end(err)
}

// inspectQueue counts as use even if it is then refused.
func (ch *Channel) inspectQueue(name string, flags Flags) (Declared, error) {
	q := ch.v.queues[name]
	if q == nil {
		return Declared{}, notFound(ch.v.queueResource(name))
	}
	return q.declared(flags), ch.checkAccess(q)
}

func (q *Queue) declared(flags Flags) Declared {
	reply := Declared{Name: q.Name}
	if !flags.Has(NoWait) { // with no reply to make, RabbitMQ does not ask the queue
		reply.Messages, reply.Consumers = q.machine.Declared(q.v.e.Now())
		q.collect()
	}
	return reply
}

func (ch *Channel) declareQueue(name string, flags Flags, args field.Table) (Declared, error) {
	v := ch.v
	if _, set := args[typeArgument]; !set {
		args = queue.With(args, queue.QueueType, v.defaultType(flags))
	}
	if flags.Has(Exclusive) {
		if ch.conn == nil {
			return Declared{}, queue.Errorf(queue.PreconditionFailed, "an exclusive queue needs a connection to belong to")
		}
		flags &^= Durable
	}
	if name == "" {
		if t := Types.Named(field.Plain(args[typeArgument])); t != nil && t.Replicated {
			return Declared{}, queue.Errorf(queue.PreconditionFailed, "Cannot declare a server-named queue for type %s", t.Module)
		}
		name = ch.e.generateName("amq.gen-")
	} else if err := checkNewName(v.queueResource(name)); err != nil {
		return Declared{}, err
	}
	if q := v.queues[name]; q != nil {
		if err := ch.checkRedeclare(q, flags, args); err != nil {
			return Declared{}, err
		}
		return q.declared(flags), nil
	}
	t, err := v.checkNewQueue(v.queueResource(name), flags, args)
	if err != nil {
		return Declared{}, err
	}
	var owner *Conn
	if flags.Has(Exclusive) {
		owner = ch.conn
	}
	v.addQueue(name, t, flags, args, owner)
	return Declared{Name: name}, nil
}

// defaultType is the vhost's, unless the queue could not be of that type.
func (v *VHost) defaultType(flags Flags) string {
	t := Types.Named(cmp.Or(v.DefaultQueueType, Types[0].Name))
	if unfitFor(t, flags) != "" {
		t = Types[0]
	}
	return t.Name
}

// unfitFor returns the property that the type cannot have, or "".
func unfitFor(t *queue.Type, flags Flags) string {
	switch {
	case !t.Replicated:
		return ""
	case flags.Has(AutoDelete):
		return "auto-delete"
	case flags.Has(Exclusive):
		return "exclusive-owner"
	case !flags.Has(Durable):
		return "non-durable"
	}
	return ""
}

func (v *VHost) checkNewQueue(r queue.Resource, flags Flags, args field.Table) (*queue.Type, error) {
	if err := checkExchangeArgument(r, args, "x-"+queue.DeadLetterExchange); err != nil {
		return nil, err
	}
	t, err := Types.CheckArguments(r, args)
	if err != nil {
		return nil, err
	}
	if property := unfitFor(t, flags); property != "" {
		return nil, queue.Errorf(queue.PreconditionFailed, "invalid property '%s' for %s", property, r)
	}
	if t.Check != nil {
		err = t.Check(r, args, v.e.options.Rules)
	}
	return t, err
}

// checkRedeclare compares only what the queue's type knows, and validates nothing.
func (ch *Channel) checkRedeclare(q *Queue, flags Flags, args field.Table) error {
	if flags.Has(Exclusive) != (q.Owner != nil) {
		return q.errLocked()
	}
	if err := firstError(ch.checkAccess(q), checkSameFlags(q.resource(), flags, q.Flags, Durable, AutoDelete)); err != nil {
		return err
	}
	for _, key := range q.Type.Arguments {
		if err := checkSameArgument(q.resource(), "x-"+key, args, q.Args); err != nil {
			return err
		}
	}
	return nil
}

// checkAccess keeps other connections from an exclusive queue.
func (ch *Channel) checkAccess(q *Queue) error {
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
	if name = cmp.Or(name, ch.lastQueue); name == "" {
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
	q, err := ch.v.FindQueue(name)
	if err != nil {
		return nil, err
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

// DeleteQueue removes a queue, if there is one, and returns how many messages
// were ready. It reads IfUnused and IfEmpty.
func (ch *Channel) DeleteQueue(name string, flags Flags) (n int, err error) {
	if err := ch.begin(Request{Verb: "delete-queue", Words: [3]string{name}, Flags: flags}); err != nil {
		return 0, err
	}
	if name, err = ch.queueName(name); err != nil {
		return 0, ch.end(err)
	}
	q := ch.v.queues[stripLineBreaks(name)]
	if q == nil {
		return 0, ch.end(nil)
	}
	if err = ch.checkAccess(q); err == nil {
		n, err = q.machine.CheckDelete(flags.Has(IfUnused), flags.Has(IfEmpty))
	}
	if err == nil {
		q.delete("", nil)
	}
	return n, ch.end(err)
}

// Purge discards a queue's ready messages, and returns how many.
func (ch *Channel) Purge(name string) (n int, err error) {
	if err := ch.begin(Request{Verb: "purge", Words: [3]string{name}}); err != nil {
		return 0, err
	}
	q, err := ch.findQueue(name)
	if err == nil {
		n, err = q.machine.Purge(ch.e.Now(), &ch.e.fx)
		q.collect()
	}
	return n, ch.end(err)
}
