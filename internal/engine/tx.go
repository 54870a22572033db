package engine

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A transaction is what a channel has done since its last commit.
type transaction struct {
	publishes   []publish
	settlements []settlementRun
}

// A settlementRun is consecutive settlements of one kind, which take effect together.
type settlementRun struct {
	batch []pending
	how   queue.Settlement
}

func (tx *transaction) answer(batch []pending, how queue.Settlement) {
	if n := len(tx.settlements); n == 0 || tx.settlements[n-1].how != how {
		tx.settlements = append(tx.settlements, settlementRun{how: how})
	}
	last := &tx.settlements[len(tx.settlements)-1]
	last.batch = append(growIfFull(last.batch), batch...)
}

// growIfFull makes room in a full list. Append adds only a quarter to a long one,
// and a large transaction would spend its time being copied.
func growIfFull[T any](list []T) []T {
	if len(list) < cap(list) {
		return list
	}
	return slices.Grow(list, len(list))
}

// takeEarlyAcks removes the acks that overtake the rest of the commit on their way into a queue.
func (tx *transaction) takeEarlyAcks() (acks []pending) {
	for i := range tx.settlements {
		if a := &tx.settlements[i]; a.how == queue.Ack {
			a.batch = slices.DeleteFunc(a.batch, func(p pending) bool {
				if p.queue.Type.AcksFirst {
					acks = append(acks, p)
				}
				return p.queue.Type.AcksFirst
			})
		}
	}
	return acks
}

func (ch *Channel) confirm(op.Confirm) error {
	if ch.tx != nil {
		return queue.Errorf(queue.PreconditionFailed, "cannot switch from tx to confirm mode")
	}
	ch.confirms = true
	return nil
}

func (ch *Channel) txSelect(op.TxSelect) error {
	if ch.confirms {
		return queue.Errorf(queue.PreconditionFailed, "cannot switch from confirm to tx mode")
	}
	if ch.tx == nil {
		ch.tx = &transaction{}
	}
	return nil
}

func (ch *Channel) txCommit(op.TxCommit) (err error) {
	if ch.tx == nil {
		return errNotTransactional()
	}
	tx, commit := *ch.tx, ch.e.nextSerial()
	if i, err := tx.firstUndeliverable(); err != nil {
		// Those before it are sent. The rest, and the settlements, are rolled back as the connection closes.
		ch.tx.publishes = tx.publishes[i:]
		for j := range i {
			ch.send(&tx.publishes[j], commit)
		}
		return err
	}
	*ch.tx = transaction{}
	if acks := tx.takeEarlyAcks(); len(acks) > 0 {
		ch.settle(acks, queue.Ack)
	}
	for _, p := range tx.publishes {
		outcome := ch.send(&p, commit)
		if outcome.Nacked {
			err = queue.Errorf(queue.PreconditionFailed, "partial tx completion")
		}
	}
	for _, a := range tx.settlements {
		ch.sendSettlement(a.batch, a.how)
	}
	return err
}

func (ch *Channel) txRollback(op.TxRollback) error {
	if ch.tx == nil {
		return errNotTransactional()
	}
	ch.rollback()
	ch.watchTimeout()
	return nil
}

func (ch *Channel) rollback() {
	if ch.tx == nil {
		return
	}
	for _, p := range ch.tx.publishes {
		ch.e.countCopy(p.msg, -1)
		if !p.begun || len(p.queues) > 0 {
			ch.e.record(&Event{Kind: Published, Place: &ch.v.place, Msg: p.msg, Fate: Uncommitted})
		}
	}
	var answered []*pending
	for _, a := range ch.tx.settlements {
		for i := range a.batch {
			answered = append(answered, &a.batch[i])
		}
	}
	ch.unacked.restore(answered)
	*ch.tx = transaction{}
}

func errNotTransactional() error {
	return queue.Errorf(queue.PreconditionFailed, "channel is not transactional")
}
