// Package server lets real clients use a [sim.Broker]: it speaks AMQP 0-9-1 as
// RabbitMQ does, over sockets or in memory, and serves part of the management
// HTTP API.
//
// A Go test is better served by package simtest, which sets a server up and
// takes it down.
package server

import (
	"net"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/sim"
)

// Server connects clients to one broker. It is safe for concurrent use.
//
// While it is open, each call on the broker first takes in what clients have
// already written, and [sim.Broker.Advance] stops at each deadline to let
// consumers answer; see [WithSettleTime].
type Server struct{ handle }

type handle = assembly.Handle

type config struct {
	users      []access.Credentials
	settleTime time.Duration
}

// An Option configures a [Server].
type Option struct{ apply func(*config) }

// WithUser adds an administrator to the broker, who has every permission in each virtual
// host and takes the place of guest/guest. Clients must then log in; see [sim.Broker.SetUser].
func WithUser(name, password string) Option {
	return Option{func(s *config) { s.users = append(s.users, access.Credentials{User: name, Password: password}) }}
}

// WithSettleTime sets how long, in real time, a handler may work without a sign to the broker.
// After a delivery the clock does not move until clients have been silent for so long. The default
// is 400 ms, which suits handlers of up to 200 ms on a busy machine.
//
// [sim.Broker.Advance] waits ten times as long, once, for a consumer that holds a delivery or
// never answers one. It returns an error if a consumer acts after the clock has moved on without
// it; once Advance has returned, that raises the warning "consumer-late".
// With 0 the clock waits for nobody, and nobody is late.
func WithSettleTime(d time.Duration) Option {
	return Option{func(s *config) { s.settleTime = min(max(d, 0), 24*time.Hour) }}
}

// New returns a server for b. It listens nowhere until [Server.Serve] is called.
func New(b *sim.Broker, options ...Option) *Server {
	c := config{settleTime: host.DefaultSettleTime}
	for _, o := range options {
		if o.apply != nil {
			o.apply(&c)
		}
	}
	h, _ := host.Of(b)
	parts := assembly.New(h, c.users, c.settleTime)
	parts.API.Live = live()
	return &Server{assembly.HandleOf(parts)}
}

// Serve accepts AMQP connections from l, and closes l before it returns. It
// returns nil once the server is closed, and otherwise the listener's error.
// A client from beyond loopback must log in as a user, even if none has been set up.
//
// A call on the broker sees all that clients have written only if the socket
// under each connection can be found: the connection is a plain one, has a
// NetConn method as TLS does, or embeds such a connection. A wrapper must then
// survive a read deadline. Behind any other, and on Windows, wait for the outcome.
func (s *Server) Serve(l net.Listener) error {
	return assembly.Of(s).Serve(l, assembly.Of(s).Faults.Own)
}

// Dial connects to the server in memory, whatever the network and address. It
// fits amqp091-go's Config.Dial.
//
// The broker has acted on whatever is written by the time Write returns, and
// the connection may be used inside a testing/synctest bubble. Write never
// waits: for a blocked publisher it buffers 64 MiB and one message, and then fails.
func (s *Server) Dial(network, address string) (net.Conn, error) {
	return assembly.Of(s).Dial(assembly.Of(s).Faults.Own)
}

// Close closes the listeners, tells every client that the broker is shutting
// down, and waits for the server's goroutines. The broker stays usable.
func (s *Server) Close() error { return assembly.Of(s).Close() }
