package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/serve"
	"github.com/rabbitsim/rabbitsim/internal/serve/management"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

type serveFlags struct {
	containerFlags
	amqp, http, clock, definitions string
	users                          []string
	strictAuth                     bool
}

func newServeCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a simulated broker over AMQP 0-9-1 and the management HTTP API",
		Long: `Serve a simulated broker over AMQP 0-9-1 and the management HTTP API. It prints
its URLs once it is listening, keeps nothing on disk, and stops on Ctrl+C or SIGTERM.`,
		Example: `  rabbitsim serve --clock manual --definitions definitions.json
  curl -d '{"by":"90s"}' http://127.0.0.1:15672/sim/clock/advance`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	cmd.Flags().StringVar(&flags.amqp, "amqp", "127.0.0.1:5672", "take AMQP clients at `ADDR`; port 0 picks a free one")
	cmd.Flags().StringVar(&flags.http, "http", "127.0.0.1:15672", "serve the HTTP API at `ADDR`; port 0 picks a free one")
	cmd.Flags().StringVar(&flags.clock, "clock", "real", "`KIND` of clock: real, or manual to move it over HTTP")
	cmd.Flags().StringVar(&flags.definitions, "definitions", "", "start from the topology in a RabbitMQ definitions `FILE`")
	cmd.Flags().StringArrayVar(&flags.users, "user", nil, "admit `NAME:PASSWORD`, and nobody who is not named so; may be repeated")
	cmd.Flags().BoolVar(&flags.strictAuth, "strict-auth", false, "enforce users, permissions and limits, starting with the administrator guest/guest")
	flags.addTo(cmd)
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command) error {
	options := []sim.Option{sim.WithProfile(profileOf(cmd)), pluginsOf(cmd)}
	switch f.clock {
	case "real":
		options = append(options, sim.WithRealClock())
	case "manual":
	default:
		return fmt.Errorf("--clock is %q, and must be real or manual", f.clock)
	}
	if f.strictAuth {
		if len(f.users) > 0 {
			return errors.New("--user cannot be used with --strict-auth, which takes its users from --definitions or over HTTP")
		}
		options = append(options, sim.WithStrictAuth())
	}
	c, err := f.read(cmd)
	if err != nil {
		return err
	}
	users, login, err := f.readUsers(c)
	if err != nil {
		return err
	}
	b := sim.New(append(options, c.options...)...)
	defer func() { _ = b.Close() }()
	s := server.New(b, users...)
	defer func() { _ = s.Close() }()

	handler := s.Handler()
	if path := cmp.Or(f.definitions, c.Definitions); path != "" {
		reload, err := c.loadDefinitions(cmd, b, path, f.strictAuth && f.definitions == "")
		if err != nil {
			return err
		}
		for _, w := range b.Warnings() {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning", w)
		}
		handler = afterReset(handler, reload)
	}

	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ports := []*port{{scheme: "amqp", address: f.amqp}, {scheme: "http", address: f.http}}
	if c.tls != nil {
		ports = append(ports, &port{scheme: "amqps", address: f.amqps, tls: c.tls})
	}
	var urls strings.Builder
	for _, p := range ports {
		if err := p.listen(serve.Of(s).Listeners); err != nil {
			return err
		}
		defer func() { _ = p.Close() }()
		u := &url.URL{Scheme: p.scheme, Host: dialAddress(p)}
		if p.scheme != "http" {
			u.User = login
			if c.VHost != "" && c.VHost != "/" {
				u.Path, u.RawPath = "/"+c.VHost, "/"+url.PathEscape(c.VHost)
			}
		}
		fmt.Fprintln(&urls, u)
	}
	fmt.Fprint(cmd.OutOrStdout(), urls.String())
	return serveAll(ctx, s, handler, ports)
}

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

// readUsers also returns the credentials to print, without a password that is not common knowledge.
func (f *serveFlags) readUsers(c *container) (users []server.Option, login *url.Userinfo, err error) {
	if login = url.UserPassword("guest", "guest"); c.User+c.Password != "" {
		login = url.User(cmp.Or(c.User, "guest"))
	}
	for i, user := range f.users {
		name, password, ok := strings.Cut(user, ":")
		if !ok || name == "" {
			return nil, nil, errors.New("--user must be NAME:PASSWORD")
		}
		if users = append(users, server.WithUser(name, password)); i == 0 && user != "guest:guest" {
			login = url.User(name)
		}
	}
	return users, login, nil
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
func serveAll(ctx context.Context, s *server.Server, handler http.Handler, ports []*port) error {
	web := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute}
	ended := make(chan error, len(ports))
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
	grace, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if web.Shutdown(grace) != nil {
		_ = web.Close() // requests that outlast the grace are cut off
	}
	return errors.Join(err, s.Close())
}

// afterReset calls f when the broker has been reset, before the client hears that it has.
func afterReset(h http.Handler, f func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Trim(r.URL.Path, "/") == "sim/reset" {
			w = resetWriter{w, f}
		}
		h.ServeHTTP(w, r)
	})
}

type resetWriter struct {
	http.ResponseWriter
	after func() error
}

func (w resetWriter) WriteHeader(status int) {
	if status == http.StatusNoContent {
		if err := w.after(); err != nil {
			http.Error(w.ResponseWriter, err.Error(), http.StatusInternalServerError)
			return
		}
	}
	w.ResponseWriter.WriteHeader(status)
}
