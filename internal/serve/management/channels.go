package management

import (
	"fmt"
	"net"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091"
)

func channelName(ch *engine.Channel) string { return fmt.Sprintf("%s (%d)", ch.Conn().Name, ch.Number) }

// withPeer adds the client's address, if it has one.
func withPeer(f fields, c *engine.Conn) fields {
	if tcp, ok := amqp091.Describe(c).Remote.(*net.TCPAddr); ok {
		f["peer_host"], f["peer_port"] = tcp.IP.String(), tcp.Port
	}
	return f
}

func describeChannel(ch *engine.Channel) fields {
	conn, s := ch.Conn(), ch.Stats()
	return withStats(fields{
		"name": channelName(ch), "number": ch.Number, "node": nodeName, "user": conn.User, "vhost": conn.VHost().Name, "state": "running",
		"connection_details": withPeer(fields{"name": conn.Name}, conn), "confirm": ch.Confirming(), "transactional": ch.Transactional(),
		"consumer_count": len(ch.Consumers()), "prefetch_count": s.Prefetch, "global_prefetch_count": s.GlobalPrefetch,
		"messages_unacknowledged": s.Unacked, "messages_uncommitted": s.UncommittedPublishes, "acks_uncommitted": s.UncommittedAcks,
		"messages_unconfirmed": 0, // a publish is confirmed before the next request is read
	}, &ch.Counts)
}

func (wanted connectionFilter) channels(r *request) (any, error) {
	var list []fields
	for _, c := range wanted.find(r) {
		list = append(list, describeAll(c.Channels(), describeChannel)...)
	}
	return r.pageableUnlessInVHost(sorted(list, "vhost", "name")), nil
}

func connectionChannels(r *request, _ *engine.Conn) (any, error) { return byName.channels(r) }

func getChannel(r *request) (any, error) {
	for _, c := range r.e.Connections() {
		for _, ch := range c.Channels() {
			if channelName(ch) != r.names[0] {
				continue
			}
			if !r.watches(c) {
				return nil, errNotOwn
			}
			f := describeChannel(ch)
			f["consumer_details"] = describeAll(ch.Consumers(), describeConsumer)
			return f, nil
		}
	}
	return nil, errNotFound
}

func listConsumers(r *request) (any, error) {
	var list []fields
	for _, q := range queuesOf(r.e.VHosts()) {
		for _, c := range q.Consumers() {
			if (r.v == nil || q.Host() == r.v) && r.watches(c.Channel.Conn()) {
				list = append(list, describeConsumer(c))
			}
		}
	}
	return list, nil
}

func describeConsumer(c *engine.Consumer) fields {
	conn, q, activity := c.Channel.Conn(), c.Queue, "up"
	if active, single := q.SingleActive(); active == &c.Consumer {
		activity = "single_active"
	} else if single {
		activity = "waiting"
	}
	return fields{
		"consumer_tag": c.Tag, "queue": fields{"name": q.Name, "vhost": q.VHost}, "arguments": jsonobject.FromTable(c.Args),
		"ack_required": !c.AutoAck, "exclusive": c.Exclusive, "prefetch_count": c.Prefetch, "active": activity != "waiting", "activity_status": activity,
		"channel_details": withPeer(fields{
			"name": channelName(c.Channel), "number": c.Channel.Number, "connection_name": conn.Name, "user": conn.User, "node": nodeName,
		}, conn),
	}
}
