package amqp091

import (
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
	"github.com/rabbitsim/rabbitsim/internal/serve/transport"
)

// RabbitMQ's default tuning.
const (
	minFrameMax      = 8192 // also the limit until the connection is tuned
	maxFrameMax      = 131072
	maxChannels      = 2047
	heartbeatSeconds = 60
)

// header09 is that of AMQP 0-9, which RabbitMQ answers as 0-9-1 and some clients still send.
const header09 = "AMQP\x01\x01\x00\x09"

func (c *conn) greet(header string) {
	if header != wire.ProtocolHeader && header != header09 {
		// A protocol is refused by naming the one that the server speaks.
		c.link.End(append(c.link.Begin(), wire.ProtocolHeader...))
		c.link.HangUp()
		return
	}
	c.state = starting
	c.send(0, &wire.Method{ID: wire.ConnectionStart, Mechanism: "PLAIN AMQPLAIN ANONYMOUS", Locale: "en_US", Table: field.Table{
		"product":      "RabbitMQ", // clients branch on it
		"version":      c.broker.Options().Profile.Version,
		"platform":     "rabbitsim",
		"cluster_name": c.broker.ClusterName(),
		"information":  "A simulator of RabbitMQ, which keeps nothing on disk.",
		"capabilities": field.Table{
			"publisher_confirms": true, "exchange_exchange_bindings": true, "basic.nack": true,
			"consumer_cancel_notify": true, "connection.blocked": true, "consumer_priorities": true,
			"authentication_failure_close": true, "per_consumer_qos": true, "direct_reply_to": true,
		},
	}})
}

// capable reports whether the client has announced an extension.
func (c *conn) capable(extension string) bool {
	capabilities, _ := c.properties["capabilities"].(field.Table)
	return capabilities[extension] == true
}

func (c *conn) logIn() {
	m := &c.method
	c.properties = m.Table
	user, password, err := c.credentials(m.Mechanism, m.Secret)
	switch {
	case err != nil:
		c.Closed(err)
	case (c.server.Admits == nil || c.server.Admits(user, password)) && c.broker.LogIn(user, password):
		c.user, c.state = user, tuning
		tune := wire.Method{ID: wire.ConnectionTune, ChannelMax: maxChannels, FrameMax: maxFrameMax}
		if !c.link.InMemory() { // in memory nothing can fail unnoticed
			tune.Heartbeat = heartbeatSeconds
		}
		c.send(0, &tune)
	case c.capable("authentication_failure_close"):
		m.ID = 0 // RabbitMQ blames no method
		c.fail(queue.AccessRefused, "Login was refused using authentication mechanism %s. For details see the broker logfile.", m.Mechanism)
	default:
		c.link.HangUp()
	}
}

func (c *conn) credentials(mechanism, response string) (user, password string, err *queue.Error) {
	switch mechanism {
	case "ANONYMOUS":
		return "guest", "guest", nil
	case "PLAIN":
		if parts := strings.Split(response, "\x00"); len(parts) == 3 {
			return parts[1], parts[2], nil
		}
	case "AMQPLAIN":
		entries, err := c.decoder.Entries([]byte(response))
		if err == nil && entries["LOGIN"] != nil && entries["PASSWORD"] != nil {
			return field.Plain(entries["LOGIN"]), field.Plain(entries["PASSWORD"]), nil
		}
	default:
		return "", "", queue.Errorf(queue.CommandInvalid, "unknown authentication mechanism '%s'", mechanism)
	}
	return "", "", queue.Errorf(queue.SyntaxError, "the %s response has no user and password", mechanism)
}

func (c *conn) tune() {
	m := &c.method
	if c.negotiated("frame_max", int64(m.FrameMax), minFrameMax, maxFrameMax) &&
		c.negotiated("channel_max", int64(m.ChannelMax), 1, maxChannels) {
		c.frameMax, c.channelMax, c.heartbeat = int(m.FrameMax), int(m.ChannelMax), time.Duration(m.Heartbeat)*time.Second
		c.state = opening
	}
}

func (c *conn) negotiated(name string, value, least, most int64) bool {
	switch {
	case value == 0:
		c.fail(queue.NotAllowed, "negotiated %s = 0 (no limit) is higher than the maximum allowed value (%d)", name, most)
	case value > most:
		c.fail(queue.NotAllowed, "negotiated %s = %d is higher than the maximum allowed value (%d)", name, value, most)
	case value < least:
		c.fail(queue.NotAllowed, "negotiated %s = %d is lower than the minimum allowed value (%d)", name, value, least)
	}
	return c.state == tuning
}

func (c *conn) open() {
	connection, err := c.broker.Connect(c.method.VHost, c.user, fmt.Sprintf("%v -> %v", c.link.Client, c.link.Local), c)
	if err != nil {
		c.Closed(queue.AsError(err)) // nil, and so without a word, if connections are refused
		return
	}
	connection.ClientName, _ = c.properties["connection_name"].(string)
	connection.SetWindow(transport.Window)
	c.engine, c.state, c.channels = connection, running, map[uint16]*channel{}
	c.wakeIn(c.heartbeat / 2)
	c.send(0, &wire.Method{ID: wire.ConnectionOpenOK})
}

// admitsChannel closes the connection if its user may open no more channels.
func (c *conn) admitsChannel() bool {
	err := c.engine.AdmitChannel()
	if err != nil {
		c.method.ID = 0 // RabbitMQ blames no method
		_ = c.engine.Abort(err)
	}
	return err == nil
}

// A Client is what the AMQP server knows of a connection. It is the zero value for one made from Go.
type Client struct {
	Remote, Local        net.Addr
	Properties           field.Table
	Heartbeat            time.Duration
	FrameMax, ChannelMax int
}

// Describe returns what the handshake has told of a connection, or nothing for one made from Go.
func Describe(connection *engine.Conn) Client {
	c, overAMQP := connection.Peer().(*conn)
	if !overAMQP {
		return Client{}
	}
	return Client{
		Remote: c.link.Client, Local: c.link.Local, Properties: c.properties,
		Heartbeat: c.heartbeat, FrameMax: c.frameMax, ChannelMax: c.channelMax,
	}
}
