package sim

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/host"
)

// A Warning points at something that RabbitMQ allows, and that is probably a
// mistake. Warnings never change what the broker does.
type Warning struct {
	// Code is stable, such as "unknown-argument". docs/reference/warnings.md lists them.
	Code  string
	VHost string
	// Queue is the queue concerned, if any.
	Queue string
	// Cause and Fix are for people. They are safe to print, and their wording may change.
	Cause, Fix string
}

// String returns the code, the virtual host unless it is "/", the cause and the fix.
func (w Warning) String() string {
	where := ""
	if w.VHost != "/" && w.VHost != "" {
		where = fmt.Sprintf(" in vhost %q", w.VHost)
	}
	return fmt.Sprintf("%s%s: %s. Fix: %s.", w.Code, where, w.Cause, w.Fix)
}

// Warnings returns each warning once: first those that declares and traffic have
// raised, then those that the topology raises as it stands now.
func (b *Broker) Warnings() []Warning {
	b.host.LockDrained()
	defer b.host.Unlock()
	var warnings []Warning
	for _, w := range b.host.Warnings() {
		if !host.ViewOf(b).Alone || w.VHost == b.vhost {
			warnings = append(warnings, Warning{w.Code, w.VHost, w.Queue, w.Cause, w.Fix})
		}
	}
	return warnings
}
