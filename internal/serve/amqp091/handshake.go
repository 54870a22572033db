package amqp091

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
	"github.com/rabbitsim/rabbitsim/internal/serve/transport"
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
	c.send(0, &wire.Method{ID: wire.ConnectionStart, Mechanism: strings.Join(c.mechanisms(), " "), Locale: "en_US", Table: field.Table{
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
	m := c.method
	c.properties = m.Table
	user, password, err := c.credentials(m.Mechanism, m.Secret)
	if err != nil {
		c.Closed(err)
		return
	}
	switch client, admitted := c.admit(m.Mechanism, access.Credentials{User: user, Password: password}); {
	case admitted:
		c.client, c.mechanism, c.state = client, m.Mechanism, tuning
		c.send(0, c.proposal())
	case c.capable("authentication_failure_close"):
		m.ID = 0 // RabbitMQ blames no method
		c.fail(queue.AccessRefused, "Login was refused using authentication mechanism %s. For details see the broker logfile.", m.Mechanism)
	default:
		c.link.HangUp()
	}
}

func (c *conn) credentials(mechanism, response string) (user, password string, err *queue.Error) {
	if !slices.Contains(c.mechanisms(), mechanism) && slices.Contains(profile.RabbitMQ42.Mechanisms, mechanism) {
		return "", "", queue.Errorf(queue.CommandInvalid, "invalid authentication mechanism '%s'", mechanism)
	}
	if mechanism == external && slices.Contains(c.mechanisms(), external) {
		return c.certifiedUser(), "", nil
	}
	switch mechanism {
	case "ANONYMOUS":
		anonymous := c.broker.Options().Access.Anonymous
		return anonymous.User, anonymous.Password, nil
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

func (c *conn) open() {
	connection, err := c.broker.ConnectAs(c.method.VHost, c.client, fmt.Sprintf("%v -> %v", c.link.Client, c.link.Local), c)
	if err != nil {
		c.Closed(queue.AsError(err)) // nil, and so without a word, if connections are refused
		return
	}
	connection.ClientName, _ = c.properties["connection_name"].(string)
	connection.App = c.door.App()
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
	Mechanism            string
	TLS                  bool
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
		Mechanism: c.mechanism, TLS: c.link.TLS() != nil,
	}
}
