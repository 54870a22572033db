package server

import (
	"net/http"
)

// Handler returns the management HTTP API: RabbitMQ's routes under /api, and the
// simulator's own under /sim. docs/serve.md lists them.
//
// It refuses requests from web pages of other origins. If the server has users
// (see [WithUser]), every request needs the credentials of one. Under
// [sim.WithStrictAuth] it needs those of a user whose tags allow the route.
func (s *Server) Handler() http.Handler { return s.api }
