// Package assembly puts a server together: the transport, the protocol, the faults, the applications and the HTTP API.
// Package sim/server wraps it, and the runners of a search use its parts.
package assembly

import (
	"context"
	"net"
	"net/url"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/explore/app"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091"
	"github.com/rabbitsim/rabbitsim/internal/serve/login"
	"github.com/rabbitsim/rabbitsim/internal/serve/management"
	"github.com/rabbitsim/rabbitsim/internal/serve/transport"
)

// A Server connects clients to one broker. It is safe for concurrent use.
type Server struct {
	Host   *host.Host
	Faults *fault.Injector
	Apps   *app.Group
	// Login is the owner's, which the server always admits from loopback.
	Login *url.Userinfo
	// API is the HTTP API. To its Listeners Serve adds its own as "amqp", unless that address is there.
	API *management.Handler
	// AwaitIdle may be replaced before a client connects, by one that knows what to wait for.
	AwaitIdle func(context.Context) error

	transport *transport.Server
	detach    func()
}

// New returns a server that listens nowhere yet. It adds the administrators to the broker.
func New(h *host.Host, administrators []access.Credentials, settle time.Duration) *Server {
	var logins *login.Checker
	h.Frozen(func(e *engine.Engine) { logins = login.SetUp(e, administrators) })
	protocol := &amqp091.Server{Host: h, Logins: logins}
	s := &Server{Host: h, Login: logins.Owner(), transport: transport.New(h, protocol.Begin)}
	s.Faults = fault.New(h, s.transport.Drain)
	s.Apps = app.New(h, s.Faults, settle)
	s.API = &management.Handler{Host: h, Logins: logins, Tests: &routes{server: s}}
	s.AwaitIdle = func(ctx context.Context) error {
		_, err := s.Apps.AwaitIdle(ctx, app.Goal{})
		return err
	}
	s.detach = h.Attach(s.Faults.Drain, settle)
	return s
}

// Serve takes the clients of l in by a door, until the server is closed.
func (s *Server) Serve(l net.Listener, door *fault.Door) error {
	if address, overTCP := l.Addr().(*net.TCPAddr); overTCP && door == s.Faults.Own {
		defer s.API.Listeners.Add(management.Listener{Protocol: "amqp", Addr: address})()
	}
	return s.transport.Serve(l, door)
}

// Dial connects in memory by a door.
func (s *Server) Dial(door *fault.Door) (net.Conn, error) { return door.Dial(s.transport.Dial) }

// Close closes the listeners, tells every client that the broker is shutting down, and waits for the server's goroutines.
func (s *Server) Close() error {
	s.detach()
	s.Faults.Clear()
	return s.transport.Close()
}

// Check is [fault.Fault.Check] with the points that the server's protocols offer.
func Check(f fault.Fault, selects bool) error { return f.Check(selects, amqp091.PointNames()) }

// A Handle is what a server.Server embeds, so that this module's packages can reach its parts and its users cannot.
type Handle struct{ s *Server }

// HandleOf returns the handle of a server.
func HandleOf(s *Server) Handle { return Handle{s} }

func (h Handle) parts() *Server { return h.s }

// Of returns the parts of a *server.Server, which this package cannot import.
func Of(public interface{ parts() *Server }) *Server { return public.parts() }
