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

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/serve"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091"
	"github.com/rabbitsim/rabbitsim/internal/serve/fault"
	"github.com/rabbitsim/rabbitsim/internal/serve/login"
	"github.com/rabbitsim/rabbitsim/internal/serve/management"
	"github.com/rabbitsim/rabbitsim/sim"
)

// Server connects clients to one broker. It is safe for concurrent use.
//
// While it is open, each call on the broker first takes in what clients have
// already written, and [sim.Broker.Advance] stops at each deadline to let
// consumers answer; see [WithSettleTime].
type Server struct {
	host       *host.Host
	users      []access.Credentials
	settleTime time.Duration
	protocol   amqp091.Server
	faults     *fault.Injector
	api        *management.Handler
	detach     func()
}

func init() {
	serve.Of = func(public serve.Server) serve.Parts {
		s := public.(*Server)
		return serve.Parts{Faults: s.faults, Login: s.protocol.Logins.Owner(), API: s.api}
	}
}

// An Option configures a [Server].
type Option struct{ apply func(*Server) }

// WithUser adds an administrator to the broker, who has every permission in each virtual
// host and takes the place of guest/guest. Clients must then log in; see [sim.Broker.SetUser].
func WithUser(name, password string) Option {
	return Option{func(s *Server) { s.users = append(s.users, access.Credentials{User: name, Password: password}) }}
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
	return Option{func(s *Server) { s.settleTime = min(max(d, 0), 24*time.Hour) }}
}

// New returns a server for b. It listens nowhere until [Server.Serve] is called.
func New(b *sim.Broker, options ...Option) *Server {
	s := &Server{settleTime: host.DefaultSettleTime}
	for _, o := range options {
		if o.apply != nil {
			o.apply(s)
		}
	}
	s.host, _ = host.Of(b)
	var logins *login.Checker
	s.host.Frozen(func(e *engine.Engine) { logins = login.SetUp(e, s.users) })
	s.faults = fault.New(s.host, s.protocol.Begin)
	s.protocol = amqp091.Server{Host: s.host, Logins: logins}
	s.api = &management.Handler{Host: s.host, Faults: s.faults, Logins: logins, Live: live()}
	s.detach = s.host.Attach(s.faults.Drain, s.settleTime)
	return s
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
	if address, overTCP := l.Addr().(*net.TCPAddr); overTCP {
		defer s.api.Listeners.Add(management.Listener{Protocol: "amqp", Addr: address})()
	}
	return s.faults.Transport.Serve(l)
}

// Dial connects to the server in memory, whatever the network and address. It
// fits amqp091-go's Config.Dial.
//
// The broker has acted on whatever is written by the time Write returns, and
// the connection may be used inside a testing/synctest bubble. Write never
// waits: for a blocked publisher it buffers 64 MiB and one message, and then fails.
func (s *Server) Dial(network, address string) (net.Conn, error) { return s.faults.Dial() }

// Close closes the listeners, tells every client that the broker is shutting
// down, and waits for the server's goroutines. The broker stays usable.
func (s *Server) Close() error {
	s.detach()
	s.faults.Clear()
	return s.faults.Transport.Close()
}
