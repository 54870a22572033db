package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

// brokerFlags set up the broker of serve, and each broker of explore.
type brokerFlags struct {
	containerFlags
	definitions string
	users       []string
	strictAuth  bool
	memoryLimit size
	settleTime  time.Duration
}

func (f *brokerFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.memoryLimit = size(engine.DefaultMemoryLimit)
	flags.DurationVar(&f.settleTime, "settle-time", host.DefaultSettleTime, "move the clock only once consumers have been silent for this `TIME`; 0 waits for nobody")
	flags.StringVar(&f.definitions, "definitions", "", "start from the topology in a RabbitMQ definitions `FILE`")
	flags.StringArrayVar(&f.users, "user", nil, "make the administrator `NAME:PASSWORD`, in place of guest; may be repeated")
	flags.BoolVar(&f.strictAuth, "strict-auth", f.image, "ask for credentials from the start, and not only once a user is set up")
	flags.Var(&f.memoryLimit, "memory-limit", "block publishers while the messages held take this `SIZE`, such as 512MiB or 4GB; 0 is no limit")
	f.containerFlags.addTo(cmd)
}

// A recipe is what the flags and their files say, from which any number of brokers can be made.
type recipe struct {
	*container
	forServer []server.Option
	// load is nil if there are no definitions.
	load func(*sim.Broker, *engine.Engine) error
}

func (f *brokerFlags) recipe(cmd *cobra.Command) (*recipe, error) {
	if f.settleTime < 0 {
		return nil, fmt.Errorf("--settle-time is %v, and must not be negative", f.settleTime)
	}
	c, err := f.read(cmd)
	if err != nil {
		return nil, err
	}
	options := []sim.Option{sim.WithProfile(profileOf(cmd)), pluginsOf(cmd), sim.WithMemoryLimit(uint64(f.memoryLimit))}
	if f.strictAuth {
		options = append(options, sim.WithStrictAuth())
	}
	c.options = append(options, c.options...)
	r := &recipe{container: c, forServer: []server.Option{server.WithSettleTime(f.settleTime)}}
	for _, user := range f.users {
		name, password, _ := strings.Cut(user, ":")
		if name == "" || password == "" || len(name) > field.MaxShortString {
			return nil, fmt.Errorf("--user must be NAME:PASSWORD, with a name of 1 to %d bytes and a password that is not blank", field.MaxShortString)
		}
		r.forServer = append(r.forServer, server.WithUser(name, password))
	}
	if path := cmp.Or(f.definitions, c.Definitions); path != "" {
		r.load, err = readDefinitions(cmd, path, f.definitions == "")
	}
	return r, err
}

func (r *recipe) newBroker(more ...sim.Option) *sim.Broker {
	return sim.New(append(more, r.options...)...)
}

// newServer also loads the definitions, now and after each reset. The server must be closed even after an error.
func (r *recipe) newServer(b *sim.Broker) (*server.Server, error) {
	s := server.New(b, r.forServer...)
	if r.load == nil {
		return s, nil
	}
	api := assembly.Of(s).API
	api.Boot = func(e *engine.Engine) error { return r.load(b, e) }
	defer api.Host.Unlock()
	return s, api.Boot(api.Host.Lock())
}
