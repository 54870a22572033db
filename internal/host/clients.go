package host

import (
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host/handlers"
)

// DefaultSettleTime is twice what a handler may take, which leaves room for a busy machine.
const DefaultSettleTime = 400 * time.Millisecond

// An adapter connects clients that run beside the test.
type adapter struct {
	drain  func()
	settle time.Duration
}

// Attach adds a server's clients until detach is called. drain, which is called without the lock, hands
// the engine all that they have already written. The clock allows their handlers the settle time.
func (h *Host) Attach(drain func(), settle time.Duration) (detach func()) {
	a := &adapter{drain, settle}
	h.editAdapters(func(adapters []*adapter) []*adapter { return append(adapters, a) })
	return func() {
		h.editAdapters(func(adapters []*adapter) []*adapter {
			return slices.DeleteFunc(adapters, func(other *adapter) bool { return other == a })
		})
	}
}

func (h *Host) editAdapters(edit func([]*adapter) []*adapter) {
	h.mu.Lock()
	defer h.mu.Unlock()
	adapters := edit(slices.Clone(h.attached()))
	h.adapters.Store(&adapters)
	var settle time.Duration
	for _, a := range adapters {
		settle = max(settle, a.settle)
	}
	if settle != h.settle {
		h.settle = settle
		h.trackAfresh()
	}
}

func (h *Host) attached() []*adapter {
	if adapters := h.adapters.Load(); adapters != nil {
		return *adapters
	}
	return nil
}

// trackAfresh forgets all that is known of the clients.
func (h *Host) trackAfresh() {
	h.handlers = handlers.New(h.engine, h.settle, h.Warn)
	h.tracking = h.settle > 0 && !h.Real()
}

// Delivered is for a protocol session to call, under the lock, for each delivery to a consumer.
// The queue is nil for a direct reply. All else that a client does is seen in Do and Publish.
func (h *Host) Delivered(ch *engine.Channel, from *engine.Queue, d *engine.Delivery) {
	if !h.tracking {
		return
	}
	name := "amq.rabbitmq.reply-to"
	if from != nil {
		name = from.Name
	}
	h.handlers.Delivered(ch, name, d)
}

// AtWork says that an application is doing something that the broker cannot see, such as a
// call to a database. The clock does not move until finished is called and the settle time has passed.
func (h *Host) AtWork() (finished func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	finish := h.handlers.AtWork()
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		finish()
	}
}
