package main

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/serve/login"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

type serveFlags struct {
	brokerFlags
	amqp, http, clock string
	stopAtEOF         bool
}

func newServeCommand(image bool) *cobra.Command {
	flags := &serveFlags{}
	flags.image = image
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a simulated broker over AMQP 0-9-1 and the management HTTP API",
		Long: `Serve a simulated broker over AMQP 0-9-1 and the management HTTP API. It prints
its URLs once it is listening, keeps nothing on disk, and stops on Ctrl+C or SIGTERM.
Open the HTTP URL in a browser for a live drawing of the broker.`,
		Example: `  rabbitsim serve --clock manual --definitions definitions.json
  curl -d '{"by":"90s"}' http://127.0.0.1:15672/sim/clock/advance`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	cmd.Flags().BoolVar(&flags.stopAtEOF, "stop-at-eof", false, "stop when standard input ends, as it does when the program that started the broker dies")
	cmd.Flags().StringVar(&flags.amqp, "amqp", "127.0.0.1:5672", "take AMQP clients at `ADDR`; port 0 picks a free one")
	cmd.Flags().StringVar(&flags.http, "http", "127.0.0.1:15672", "serve the HTTP API at `ADDR`; port 0 picks a free one")
	cmd.Flags().StringVar(&flags.clock, "clock", "real", "`KIND` of clock: real, or manual to move it over HTTP")
	flags.addTo(cmd)
	if image {
		for name, address := range map[string]string{"amqp": ":5672", "amqps": ":5671", "http": ":15672"} {
			cmd.Flag(name).DefValue = address
		}
	}
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command) error {
	var options []sim.Option
	switch f.clock {
	case "real":
		options = append(options, sim.WithRealClock())
	case "manual":
	default:
		return fmt.Errorf("--clock is %q, and must be real or manual", f.clock)
	}
	r, err := f.recipe(cmd)
	if err != nil {
		return err
	}
	b, c := r.newBroker(options...), r.container
	s, err := r.newServer(b)
	defer closeInTime(s, b)
	if err != nil {
		return err
	}
	if r.load != nil {
		printWarnings(cmd, b)
	}
	api := assembly.Of(s).API
	defer printLimits(api.Host, cmd.ErrOrStderr())()

	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	if f.stopAtEOF {
		go func() {
			_, _ = io.Copy(io.Discard, cmd.InOrStdin()) // an error is an end too
			stop()
		}()
	}
	defer stop()
	ports := f.ports(cmd, c)
	for _, p := range ports {
		if err := p.listen(&api.Listeners); err != nil {
			return err
		}
		defer func() { _ = p.Close() }()
	}
	control := f.listenForTools(cmd, ports)
	f.announce(cmd, c, assembly.Of(s), ports)
	return serveAll(ctx, s, ports, control)
}

// announce settles who is admitted, now that it is known where the ports listen, and prints their URLs.
func (f *serveFlags) announce(cmd *cobra.Command, c *container, s *assembly.Server, ports []*port) {
	e := s.API.Host.Lock()
	defer s.API.Host.Unlock()
	amqpLogin, httpLogin := s.Login, (*url.Userinfo)(nil)
	switch {
	case slices.ContainsFunc(ports, func(p *port) bool { return !login.Local(p.Addr().String()) }):
		// The output is now likely a container's log, which gets no password that is not common knowledge.
		e.CloseForGood()
		amqpLogin = url.User(s.Login.Username())
		if u := e.Users()[access.Guest.User]; u != nil && u.Name == s.Login.Username() && u.Password.Matches(access.Guest.Password) {
			amqpLogin = url.UserPassword(u.Name, access.Guest.Password)
		}
		if len(e.Users()) == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "rabbitsim: nobody can log in: as in RabbitMQ, load_definitions leaves out the default user, and the file has none; add one, or give --user")
		}
	case s.API.Boot != nil && !e.Open() && !f.strictAuth && len(f.users) == 0:
		// Nobody may know the passwords of a definitions file. Otherwise the URL stays bare, as fetch takes no other.
		httpLogin = s.Login
	}
	var urls strings.Builder
	for _, p := range ports {
		u := &url.URL{Scheme: p.scheme, User: amqpLogin, Host: dialAddress(p)}
		if p.scheme == "http" {
			u.User = httpLogin
		} else if c.VHost != "" && c.VHost != "/" {
			u.Path, u.RawPath = "/"+c.VHost, "/"+url.PathEscape(c.VHost)
		}
		fmt.Fprintln(&urls, u)
	}
	fmt.Fprint(cmd.OutOrStdout(), urls.String())
	if f.image {
		f.logStart(cmd, ports, len(e.Plugins()))
	}
}

func printWarnings(cmd *cobra.Command, b *sim.Broker) {
	for _, w := range b.Warnings() {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning", w)
	}
}

// grace is how long requests get to end, and then how long clients get to be told.
const grace = time.Second

// closeInTime does not wait for an operation that is still running: nothing is kept, so nothing is left half done.
func closeInTime(s *server.Server, b *sim.Broker) {
	closed := make(chan error, 1)
	go func() { closed <- errors.Join(s.Close(), b.Close()) }()
	select {
	case <-closed:
	case <-time.After(grace):
	}
}
