package server

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strconv"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/serve/management"
	"github.com/rabbitsim/rabbitsim/internal/show/camera"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
)

// Handler returns the management HTTP API: RabbitMQ's routes under /api, and the
// simulator's own under /sim, which docs/reference/http.md in the repository lists. Its root
// is a live page of the broker.
//
// It refuses requests from web pages of other origins. Once a user has been set up,
// and always from beyond loopback, a request needs the credentials of a user whose
// tags allow the route.
func (s *Server) Handler() http.Handler { return assembly.Of(s).API }

func live() management.Live {
	return management.Live{ID: rand.Text(), Page: page.WriteLive, Picture: picture}
}

func picture(e *engine.Engine, v *engine.VHost, query url.Values) any {
	focus := camera.Focus{Search: query.Get("search"), Node: query.Get("node"), Owner: query.Get("owner")}
	focus.Message, _ = strconv.ParseUint(query.Get("number"), 10, 64) // 0 asks for nothing
	focus.Listed, _ = strconv.Atoi(query.Get("listed"))
	return camera.Still(e, v, focus)
}
