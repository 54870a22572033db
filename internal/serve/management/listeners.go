package management

import (
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Listener is a port that the server takes clients on.
type Listener struct {
	// Protocol is RabbitMQ's name for it: "amqp", "amqp/ssl", "http" or "https".
	Protocol string
	Addr     *net.TCPAddr
	// Expires is when its certificate does, if it has one.
	Expires time.Time
}

// Listeners are those that the overview and the health checks show. They are safe for concurrent use.
type Listeners struct {
	mu   sync.Mutex
	list []*Listener
}

// Add shows a listener until remove is called. One whose address is shown already is passed over.
func (all *Listeners) Add(l Listener) (remove func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if !slices.ContainsFunc(all.list, func(other *Listener) bool { return other.Addr.String() == l.Addr.String() }) {
		all.list = append(all.list, &l)
	}
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.list = slices.DeleteFunc(all.list, func(other *Listener) bool { return other == &l })
	}
}

func (all *Listeners) snapshot() []*Listener {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Clone(all.list)
}

func describeListener(l *Listener) fields {
	return fields{
		"node": nodeName, "protocol": l.Protocol, "ip_address": l.Addr.IP.String(), "port": l.Addr.Port,
		"tls": l.Protocol == "https" || strings.HasSuffix(l.Protocol, "/ssl"),
	}
}
