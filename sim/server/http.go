package server

import (
	"net/http"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/serve/management"
)

// Handler returns the management HTTP API: RabbitMQ's routes under /api, and the
// simulator's own under /sim. docs/serve.md lists them.
//
// It refuses requests from web pages of other origins. If the server has users
// (see [WithUser]), every request needs the credentials of one.
func (s *Server) Handler() http.Handler {
	h := &management.Handler{Host: s.host, Client: describeClient}
	if s.users != nil {
		h.Admits = s.admits
	}
	return h
}

func describeClient(connection *engine.Conn) management.Client {
	c, overAMQP := connection.Peer().(*conn)
	if !overAMQP {
		return management.Client{}
	}
	return management.Client{
		Remote: c.client, Local: c.local, Properties: c.properties,
		Heartbeat: c.heartbeat, FrameMax: c.frameMax, ChannelMax: c.channelMax, Blocked: c.blocked,
	}
}
