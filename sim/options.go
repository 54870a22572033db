package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/rabbitsim/rabbitsim/internal/config/conf"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
)

const defaultTraceLimit = 10_000

// An Option sets up a new broker.
type Option interface{ apply(*config) }

type config struct {
	engine    engine.Options
	clock     clock.Clock
	profile   Profile
	overshoot int
	node      profile.Node
	parsed    *conf.Config
}

type option func(*config)

func (o option) apply(c *config) { o(c) }

// WithClock makes the broker follow the application's clock: a [clock.Mock], or
// the real one from [clock.New], which is virtual inside testing/synctest. The
// broker keeps one timer on it until [Broker.Close].
func WithClock(c clock.Clock) Option { return option(func(cfg *config) { cfg.clock = c }) }

// WithProfile chooses the broker's rules. The default is [RabbitMQ42].
func WithProfile(p Profile) Option { return option(func(c *config) { c.profile = p }) }

// WithQuorumOvershoot lets n more publishes into a quorum queue each time that
// reject-publish begins to refuse. One node takes a single message over its
// limit, which is the default; a cluster can take several.
func WithQuorumOvershoot(n uint) Option {
	return option(func(c *config) { c.overshoot = int(min(n, 1<<30)) })
}

// WithTraceLimit sets how many of the latest events the trace keeps. The default is 10,000.
// It keeps fewer where their messages take more than 128 MiB.
func WithTraceLimit(events uint) Option {
	return option(func(c *config) { c.engine.TraceLimit = int(min(events, 1<<30)) })
}

// WithMemoryLimit raises a memory alarm, as [Broker.BlockPublishers] does, once the messages
// that the broker holds take so many bytes. It clears when they take a tenth less. The size
// is counted from the messages, so the alarm comes at the same publish in every run.
// The default is 1 GiB, and 0 is no limit.
func WithMemoryLimit(bytes uint64) Option {
	return option(func(c *config) {
		c.engine.MemoryLimit = int(min(cmp.Or(bytes, engine.NoMemoryLimit), engine.NoMemoryLimit))
	})
}

// A Profile is a set of rules for the broker to follow. docs/versions.md in the
// repository says how they differ. More may be added.
type Profile int

const (
	// RabbitMQ42 is the profile "4.2": RabbitMQ as recorded from version 4.2.5.
	RabbitMQ42 Profile = iota
	// Textbook is the profile "textbook": RabbitMQ as it is often taught. It differs in three ways:
	//   - a declared argument wins over a user policy for every key, though an operator policy still caps it;
	//   - redeclaring a quorum queue renews its x-expires;
	//   - a quorum queue refuses the argument x-overflow=reject-publish-dlx.
	Textbook
	// RabbitMQ313 is the profile "3.13": RabbitMQ as recorded from version 3.13.7.
	RabbitMQ313
	// RabbitMQ41 is the profile "4.1": RabbitMQ as recorded from version 4.1.3.
	RabbitMQ41
	// RabbitMQ43 is the profile "4.3": RabbitMQ as recorded from version 4.3.5.
	RabbitMQ43
)

// Profiles returns all the profiles, the default first.
func Profiles() []Profile {
	all := make([]Profile, len(profile.All))
	for i := range all {
		all[i] = Profile(i)
	}
	return all
}

// ParseProfile returns the profile with that name. A full version, such as "3.13.7", stands for its series.
func ParseProfile(name string) (Profile, error) {
	p, err := profile.Parse(name)
	if err != nil {
		return 0, err
	}
	return Profile(slices.Index(profile.All, p)), nil
}

// String returns the profile's name.
func (p Profile) String() string {
	if p < 0 || int(p) >= len(profile.All) {
		return fmt.Sprintf("Profile(%d)", int(p))
	}
	return profile.All[p].Name
}

func (p Profile) value() profile.Profile {
	if p < 0 || int(p) >= len(profile.All) { // only a conversion can make one
		_, err := ParseProfile(p.String())
		panic("sim: " + err.Error())
	}
	return *profile.All[p]
}

// WithStartTime sets the date at which the broker's time begins, which x-death
// and a stream's timestamps show. It does not move a clock given by [WithClock].
func WithStartTime(t time.Time) Option { return option(func(c *config) { c.engine.Start = t }) }

// WithRealClock has the broker follow the time of day, as a real one does. [Broker.Advance] then fails.
func WithRealClock() Option { return WithClock(clock.New()) }
