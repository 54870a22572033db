package main

import (
	"context"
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

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

type serveFlags struct {
	amqp, http, clock, definitions string
	users                          []string
}

func newServeCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a simulated broker over AMQP 0-9-1 and the management HTTP API",
		Long: `Serve a simulated broker over AMQP 0-9-1 and the management HTTP API. It prints
its two URLs once it is listening, keeps nothing on disk, and stops on Ctrl+C or SIGTERM.`,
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
	users, login, err := f.readUsers()
	if err != nil {
		return err
	}
	b := sim.New(options...)
	defer func() { _ = b.Close() }()
	s := server.New(b, users...)
	defer func() { _ = s.Close() }()

	handler := s.Handler()
	if f.definitions != "" {
		reload, err := loadDefinitions(cmd, b, f.definitions)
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
	amqpListener, err := listenAt("--amqp", f.amqp)
	if err != nil {
		return err
	}
	httpListener, err := listenAt("--http", f.http)
	if err != nil {
		return errors.Join(err, amqpListener.Close())
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s\n%s\n",
		&url.URL{Scheme: "amqp", User: login, Host: dialAddress(amqpListener)}, &url.URL{Scheme: "http", Host: dialAddress(httpListener)})
	return serveBoth(ctx, s, amqpListener, handler, httpListener)
}

// readUsers also returns the credentials to print, without a password that is not common knowledge.
func (f *serveFlags) readUsers() (users []server.Option, login *url.Userinfo, err error) {
	login = url.UserPassword("guest", "guest")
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

// serveBoth serves until ctx ends, or either listener fails.
func serveBoth(ctx context.Context, s *server.Server, amqp net.Listener, handler http.Handler, api net.Listener) error {
	web := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute}
	ended := make(chan error, 2)
	go func() { ended <- s.Serve(amqp) }()
	go func() { ended <- web.Serve(api) }()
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
