package server

import (
	"net/http"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/show/camera"
)

// Handler returns the management HTTP API: RabbitMQ's routes under /api, and the
// simulator's own under /sim, which docs/serve.md in the repository lists. Its root
// is a live page of the broker.
//
// It refuses requests from web pages of other origins. If the server has users
// (see [WithUser]), every request needs the credentials of one. Under
// [sim.WithStrictAuth] it needs those of a user whose tags allow the route.
func (s *Server) Handler() http.Handler { return s.api }

func picture(e *engine.Engine, v *engine.VHost, wanted func(*message.Message) bool) any {
	return camera.Still(e, v, wanted)
}
