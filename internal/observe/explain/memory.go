package explain

import (
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// HasLimits reports whether TakeLimits would return any.
func (w *Warnings) HasLimits() bool { return len(w.limits) > 0 }

// TakeLimits returns the limits that the broker has reached since the last call: each
// memory alarm, though only the first is kept as a warning, and each new dead-letter runaway.
func (w *Warnings) TakeLimits() []Warning {
	limits := w.limits
	w.limits = nil
	return limits
}

// checkMemory names the queue that most likely raised the alarm.
func (w *Warnings) checkMemory(e *engine.Engine, ev *engine.Event) {
	if ev.Detail.Op != (op.BlockPublishers{On: true}) {
		return
	}
	place, most, fullest := engine.Place{VHost: e.Options().Access.VHost}, 0, ""
	for _, v := range e.VHosts() {
		for _, q := range v.Queues() {
			stats := q.Stats()
			messages := stats.Ready + stats.Delayed + q.UnackedCount() + q.HeldCount()
			if size := 256*messages + int(stats.ReadyBytes); size > most {
				place, most, fullest = *q.Place, size, fmt.Sprintf("; queue %q had %s and %s", q.Name, count(messages, "message"), count(q.ConsumerCount(), "consumer"))
			}
		}
	}
	alarm := Warning{
		Code: CodeMemoryAlarm, VHost: place.VHost, Queue: place.Name,
		Cause: fmt.Sprintf("at %v, the messages held reached the memory limit of %d bytes, so publishers were blocked%s", ev.At, e.Options().MemoryLimit, fullest),
		Fix:   "consume the messages or limit the queue's length, or raise the limit with --memory-limit or sim.WithMemoryLimit",
	}
	w.limits = append(w.limits, alarm)
	if !w.alarmed {
		w.alarmed = true
		w.Raise(alarm)
	}
}

// checkRunaway warns of the first dead letter of a queue that was dropped to stop them multiplying.
func (w *Warnings) checkRunaway(ev *engine.Event) {
	if !w.isNew(CodeRunaway, *ev.Place, "") {
		return
	}
	fix := "do not let dead-letter exchanges fan out into queues that dead-letter again"
	if ev.Fate == engine.OutOfMemory {
		fix = "dead-letter fewer messages or into fewer queues, or raise the limit with --memory-limit or sim.WithMemoryLimit"
	}
	w.add(CodeRunaway, *ev.Place, "", fmt.Sprintf("at %v, message %s: %s", ev.At, Label(ev.Msg), explain(ev)), fix)
	if !slices.ContainsFunc(w.limits, func(l Warning) bool { return l.Code == CodeRunaway && l.VHost == ev.Place.VHost }) { // a loop has many queues
		w.limits = append(w.limits, w.list[len(w.list)-1])
	}
}

// UnreadRequests is the warning of a connection in memory that went on writing what the broker could not take.
func UnreadRequests(vhost string, cause error) Warning {
	return Warning{
		Code: CodeUnreadRequests, VHost: vhost, Cause: cause.Error(),
		Fix: "wait for confirms, or stop publishing on connection.blocked",
	}
}
