package engine

import "github.com/rabbitsim/rabbitsim/internal/core/message"

// sparing is what a restart or an alarm leaves alone when it strikes in flight. It is meant
// for the application, and must not fail a test through the test's own doings.
type sparing struct {
	// connections says that those of no application are spared, with what they have published.
	connections bool
	// published has the transient messages of no application, by number. It is true for those that came by no
	// connection. It is nil until SpareInput.
	published map[uint64]bool
}

// SpareInput has a sparing restart keep what the broker's own administration publishes from now on.
func (e *Engine) SpareInput() {
	if e.sparing.published == nil {
		e.sparing.published = map[uint64]bool{}
	}
}

// SpareConnections is SpareInput, and spares the connections that have no App too.
func (e *Engine) SpareConnections() {
	e.SpareInput()
	e.sparing.connections = true
}

func (s *sparing) notePublish(ch *Channel, m *message.Message) {
	if m.DeliveryMode != message.Persistent && (ch.conn == nil || ch.conn.App == "") {
		s.published[m.Number] = ch.conn == nil
	}
}

// connection takes nil for the broker's own administration.
func (s *sparing) connection(c *Conn) bool { return c == nil || s.connections && c.App == "" }

func (s *sparing) message(m *message.Message) bool {
	byAdministration, known := s.published[m.Number]
	return byAdministration || known && s.connections
}

// isUsedBy reports whether one of the connections, by name, has declared the queue or consumes from it.
func (q *Queue) isUsedBy(conns map[string]bool) bool {
	for c := range q.consumers {
		if conns[c.Channel.conn.Name] {
			return true
		}
	}
	return conns[q.Origin.Conn]
}
