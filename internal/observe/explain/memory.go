package explain

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// checkMemory names the queue that most likely raised the alarm.
func (w *Warnings) checkMemory(e *engine.Engine, ev *engine.Event) {
	if w.alarmed {
		return
	}
	w.alarmed = true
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
	w.add(CodeMemoryAlarm, place, "",
		fmt.Sprintf("at %v, the messages held reached the memory limit of %d bytes, so publishers were blocked%s", ev.At, e.Options().MemoryLimit, fullest),
		"consume the messages or limit the queue's length, or raise the limit with --memory-limit or sim.WithMemoryLimit")
}

// UnreadRequests is the warning of a connection in memory that went on writing what the broker could not take.
func UnreadRequests(vhost string, cause error) Warning {
	return Warning{
		Code: CodeUnreadRequests, VHost: vhost, Cause: cause.Error(),
		Fix: "wait for confirms, or stop publishing on connection.blocked",
	}
}
