package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/ctl"
	"github.com/rabbitsim/rabbitsim/internal/serve/management"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

// A port is where the command listens for one protocol. Its flag is named after the scheme.
type port struct {
	net.Listener
	scheme, address string
	tls             *tls.Config
}

// listen also shows the port in the management API, before a health check can ask for it.
func (p *port) listen(shown *management.Listeners) (err error) {
	if p.Listener, err = listenAt("--"+p.scheme, p.address); err != nil {
		return err
	}
	l := management.Listener{Protocol: p.scheme, Addr: p.Addr().(*net.TCPAddr)}
	if p.tls != nil {
		p.Listener, l.Protocol, l.Expires = tls.NewListener(p.Listener, p.tls), "amqp/ssl", p.tls.Certificates[0].Leaf.NotAfter
	}
	shown.Add(l)
	return nil
}

// ports returns those to listen at. In the image the configuration names them, unless a flag does.
func (f *serveFlags) ports(cmd *cobra.Command, c *container) (all []*port) {
	add := func(scheme, flag string, configured []string, config *tls.Config) {
		if !f.image || cmd.Flags().Changed(scheme) {
			configured = []string{flag}
		}
		for _, address := range configured {
			all = append(all, &port{scheme: scheme, address: address, tls: config})
		}
	}
	add("amqp", f.amqp, c.listeners.AMQP, nil)
	add("http", f.http, c.listeners.HTTP, nil)
	if c.tls != nil {
		add("amqps", f.amqps, c.listeners.AMQPS, c.tls)
	}
	return all
}

// listenForTools returns the socket for rabbitmqctl, or nil. Of the many brokers that tests may start, only
// the one on RabbitMQ's own port is the machine's.
func (f *serveFlags) listenForTools(cmd *cobra.Command, ports []*port) net.Listener {
	if !f.image && !slices.ContainsFunc(ports, func(p *port) bool { return p.Addr().(*net.TCPAddr).Port == 15672 }) {
		return nil
	}
	l, err := ctl.Listen()
	if err != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "rabbitsim: rabbitmqctl will not reach this broker, unless it has a RABBITMQ_NODENAME of its own: %v\n", err)
	}
	return l
}

func listenAt(flag, address string) (net.Listener, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fmt.Errorf("%s is %q, and must be HOST:PORT, such as 127.0.0.1:0", flag, address)
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return l, nil
}

// dialAddress is where a client on this machine reaches the listener.
func dialAddress(l net.Listener) string {
	address := *l.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
}

// serveAll serves until ctx ends, or any listener fails.
func serveAll(ctx context.Context, s *server.Server, ports []*port, control net.Listener) error {
	web := &http.Server{
		Handler: s.Handler(), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx }, // which ends an advance
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			if _, isControl := c.(*net.UnixConn); isControl {
				return management.Trust(ctx)
			}
			return ctx
		},
	}
	ended := make(chan error, len(ports)+1)
	if control != nil {
		go func() { ended <- web.Serve(control) }()
	}
	for _, p := range ports {
		if p.scheme == "http" {
			go func() { ended <- web.Serve(p.Listener) }()
		} else {
			go func() { ended <- s.Serve(p.Listener) }()
		}
	}
	var err error
	select {
	case <-ctx.Done():
	case err = <-ended:
	}
	closing, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if web.Shutdown(closing) != nil {
		_ = web.Close() // requests that outlast the grace are cut off
	}
	return err
}
