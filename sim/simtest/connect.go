package simtest

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
)

// URL returns the broker's address, and starts to listen on a free loopback port.
// Its credentials always work, over AMQP and HTTP, whatever users are set up before or after. They
// have the name of the default user, or of the first of [server.WithUser], and are bound by no permission.
//
// A synctest bubble cannot wait for a socket, so there nothing listens and the
// URL only works with [Broker.Dial]. It also turns heartbeats off, as they would make each
// simulated day cost real time and hide a deadlock, unless a fault has been armed that they can reveal.
func (b *Broker) URL() string {
	if b.bubble != nil {
		return b.urlAt("127.0.0.1:0", b.parts().Faults.Own)
	}
	return b.urlAt(b.address(), b.parts().Faults.Own)
}

func (b *Broker) urlAt(address string, door *fault.Door) string {
	text := "amqp://"
	if b.config.authority != nil {
		text = "amqps://"
	}
	text += b.parts().Login.String() + "@" + address + "/"
	if b.vhost != "/" {
		text += url.PathEscape(b.vhost)
	}
	b.host.Lock()
	defer b.host.Unlock()
	if b.bubble == nil || door.WithHeartbeats {
		return text
	}
	b.noHeartbeats = true
	return text + "?heartbeat=0"
}

// URLAs is [Broker.URL] for a client that logs in as a user, and is bound by that user's permissions.
func (b *Broker) URLAs(user, password string) string {
	scheme, rest, _ := strings.Cut(b.URL(), "://")
	_, address, _ := strings.Cut(rest, "@")
	return scheme + "://" + url.UserPassword(user, password).String() + "@" + address
}

func (b *Broker) listenOwn() string {
	address, err := b.listen(b.parts().Faults.Own)
	if err != nil {
		b.t.Fatalf("simtest: %v", err)
	}
	return address
}

// listen takes clients in by a door, on a free loopback port, until the server is closed.
func (b *Broker) listen(door *fault.Door) (address string, err error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	if a := b.config.authority; a != nil {
		l = a.secure(l)
	}
	b.serving.Go(func() {
		if err := b.parts().Serve(l, door); err != nil {
			b.t.Errorf("simtest: %v", err)
		}
	})
	return l.Addr().String(), nil
}

// Dial connects to the broker in memory, or under [WithTLS] by its socket, whatever the network and address:
//
//	amqp.DialConfig(b.URL(), amqp.Config{Dial: b.Dial})
func (b *Broker) Dial(network, address string) (net.Conn, error) {
	if b.config.authority != nil {
		return net.Dial("tcp", b.address())
	}
	b.host.Lock()
	appsDoor := b.doors[address]
	b.host.Unlock()
	return b.parts().Dial(cmp.Or(appsDoor, b.parts().Faults.Own))
}

// Handler returns the management HTTP API, for an application that uses it.
// Serve it with net/http/httptest.
func (b *Broker) Handler() http.Handler { return b.server().Handler() }
