package server

import (
	"time"

	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// A consumer may act just after it acknowledges, and one with auto-ack gives no
// sign at all. These are the moments that Settle allows for each.
const (
	graceAfterAck = 2 * time.Millisecond
	graceAutoAck  = 10 * time.Millisecond
)

// shell is the server as the host sees it: it keeps clients in step with the test.
type shell struct{ *Server }

func (s shell) Drain() {
	s.resumePublishers()
	for _, sock := range s.openSockets() {
		sock.drain()
	}
}

func (s shell) Settle() {
	s.Drain()
	owed, grace := s.owed()
	if !owed && grace == 0 {
		return
	}
	limit := time.NewTimer(s.settleTime)
	defer limit.Stop()
	for pause := grace; owed || pause > 0; pause = max(pause, grace) {
		activity, paused := s.activity, (<-chan time.Time)(nil)
		if !owed {
			activity, paused, pause = nil, time.After(pause), 0
		}
		select {
		case <-activity:
		case <-paused:
			s.Drain()
		case <-limit.C:
			s.Drain()
			s.excuseAll()
			return
		}
		owed, grace = s.owed()
	}
}

// owed reports whether a consumer has yet to answer, and the grace that
// deliveries since the last call ask for.
func (s *Server) owed() (owed bool, grace time.Duration) {
	s.host.Lock()
	defer s.host.Unlock()
	grace, s.grace = s.grace, 0
	for ch := range s.unsettled {
		if ch.owes() && !ch.excused && !ch.conn.blocked {
			return true, grace
		}
		ch.waive()
	}
	return false, grace
}

func (s *Server) excuseAll() {
	s.host.Lock()
	defer s.host.Unlock()
	s.grace = 0
	for ch := range s.unsettled {
		ch.excused = ch.owes()
		ch.waive()
	}
}

func (s *Server) stir() {
	select {
	case s.activity <- struct{}{}:
	default:
	}
}

// debt is what Settle knows of a channel.
type debt struct {
	delivered   uint64 // the tag of the last delivery to a consumer
	waived      uint64 // deliveries up to this tag are no longer waited for
	uncommitted bool   // it has answered in a transaction that is still open
	excused     bool   // it let the time run out, and has not caught up since
}

func (ch *channel) noteDelivery(tag uint64, autoAck bool) {
	s := ch.conn.server
	if ch.delivered == ch.waived {
		s.unsettled[ch] = struct{}{}
	}
	ch.delivered = tag
	switch {
	case autoAck:
		s.grace = graceAutoAck
	case !ch.excused:
		s.grace = max(s.grace, graceAfterAck)
	}
}

// noteAnswer follows a settlement, or the end of a transaction.
func (ch *channel) noteAnswer(id wire.ID) {
	ch.uncommitted = ch.engine.Transactional() && id != wire.TxCommit && id != wire.TxRollback
	if !ch.owes() {
		ch.excused = false
		ch.conn.server.stir()
	}
}

func (ch *channel) owes() bool { return ch.uncommitted || ch.engine.UnackedAfter(ch.waived) }

func (ch *channel) waive() {
	ch.waived = ch.delivered
	delete(ch.conn.server.unsettled, ch)
}
