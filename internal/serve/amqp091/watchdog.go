package amqp091

import (
	"time"

	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// These are RabbitMQ's. Like heartbeats, they run on the transport's time and
// never on the broker's clock.
const (
	handshakeTimeout = 10 * time.Second
	closeTimeout     = 30 * time.Second
)

// watchdog ends a connection that stalls, and sends its heartbeats.
type watchdog struct {
	timer     *time.Timer
	due       time.Time     // tells a timer that fired just as it was put back
	heartbeat time.Duration // 0 for none
	silences  int           // half intervals that have ended since the client last spoke
	silent    bool          // a fault loses all that either side sends
}

// wakeIn sets the connection's one timer; 0 stops it.
func (c *conn) wakeIn(d time.Duration) {
	c.due = time.Now().Add(d)
	switch {
	case d == 0:
		c.due = time.Time{}
		c.timer.Stop()
	case c.timer == nil:
		c.timer = time.AfterFunc(d, c.wake)
	default:
		c.timer.Reset(d)
	}
}

func (c *conn) wake() {
	c.server.Host.Lock()
	defer c.server.Host.Unlock()
	if c.due.IsZero() || time.Until(c.due) > 0 {
		return
	}
	if c.state != running {
		c.link.HangUp()
		return
	}
	if !c.silent && (c.link.Heard() || c.blocked) { // then it is we who are not listening
		c.silences = 0
	}
	if c.silences++; c.silences > 4 { // two whole intervals
		_ = c.engine.Abort(nil)
		return
	}
	if c.link.Idle() && !c.gate.Stalled() {
		c.link.End(wire.AppendFrame(c.link.Begin(), wire.Frame{Type: wire.FrameHeartbeat}))
	}
	c.wakeIn(c.heartbeat / 2)
}
