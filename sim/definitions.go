package sim

import (
	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// LoadDefinitions adds the virtual hosts, users, permissions, limits, exchanges, queues,
// bindings, policies and operator policies of a RabbitMQ definitions.json. Objects that name no
// virtual host go to this broker's. As in RabbitMQ, a queue or exchange that
// exists is left alone, and a policy is replaced.
//
// What is not simulated, such as a shovel, is named in [Broker.Warnings]. A file
// that is refused changes nothing, and the error names the object, or the line
// and column. A file whose policies set off a dead-letter loop is loaded, and gives an error too.
func (b *Broker) LoadDefinitions(data []byte) error {
	file, err := jsonobject.Parse(data)
	if err != nil {
		return err
	}
	return b.act(func(e *engine.Engine) error {
		return definitions.Load(b.host, e, file, definitions.Target{VHost: b.vhost})
	})
}

// Definitions returns the topology of every virtual host as a definitions.json
// that RabbitMQ can import. Exclusive and server-named queues are left out.
// It has the users, with the hashes of their passwords.
func (b *Broker) Definitions() []byte {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	return jsonobject.Write(definitions.Export(e), "  ")
}
