// Package serve is how this module's own packages reach the parts of a public server.
package serve

import (
	"net"
	"net/url"

	"github.com/rabbitsim/rabbitsim/internal/serve/fault"
	"github.com/rabbitsim/rabbitsim/internal/serve/management"
)

// Parts are those of one server.
type Parts struct {
	Faults *fault.Injector
	// Login is the owner's, which the server always admits from loopback.
	Login *url.Userinfo
	// API is the HTTP API. To its Listeners Serve adds its own as "amqp", unless that address is there.
	API *management.Handler
}

// A Server is a *server.Server, which this package cannot import.
type Server interface{ Serve(net.Listener) error }

// Of returns a server's parts. Package server sets it.
var Of func(Server) Parts
