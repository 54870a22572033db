// Package profile holds, as one value each, the brokers that can be simulated.
package profile

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

// A Profile is all that differs between one broker and another. Its flags are false in RabbitMQ 4.2.
type Profile struct {
	Name string
	// Version is the RabbitMQ release that the broker reports.
	Version string

	// Node is the configuration that On has applied.
	Node Node

	Types      queue.Types
	Rules      queue.Rules
	Exchanges  []string
	PolicyKeys policy.Keys
	// MaxBody is the largest body, in bytes.
	MaxBody int
	// MinFrame is the least frame size that a client may ask for, and the limit until it has.
	MinFrame int
	// Mechanisms are the ways to log in to a node that names none.
	Mechanisms []string
	// MaxHashes is how many "#" words a topic binding's key may have, or 0 for any number.
	MaxHashes int
	// Atoms are words that the broker's runtime knows, which changes how it refuses them as an exchange type.
	Atoms []string
	// Management is how its HTTP API differs.
	Management Management
	// Files is how it reads its files.
	Files Files

	// LosesTransientExchanges has a restart take away the exchanges that are not durable.
	LosesTransientExchanges bool
	// RefusesTransient refuses a new queue that is neither durable nor exclusive.
	RefusesTransient bool
	// RefusesMasterLocator refuses x-queue-master-locator on a new queue.
	RefusesMasterLocator bool
	// RefusesReplyBinding refuses to bind or unbind a direct reply-to address.
	RefusesReplyBinding bool
	// EmptyTypeIsDefault takes x-queue-type="" for the default type.
	EmptyTypeIsDefault bool
	// LeavesTypeOut does not fill in x-queue-type unless the vhost has a default.
	LeavesTypeOut bool
	// NoGlobalPrefetch takes a global prefetch for one of each consumer.
	NoGlobalPrefetch bool
	// PassiveNeedsPermission refuses a passive declare to a user with no permission on its object.
	PassiveNeedsPermission bool
	// ResumesDeaths carries on the history in a publisher's x-death.
	ResumesDeaths bool
	// CommitsToMissing has a commit go on past a deleted queue, unless it is a stream: a classic one nacks, and a quorum one does not.
	CommitsToMissing bool
	// RoutesDelayedTopics says that the delayed-message plugin works with x-delayed-type=topic.
	RoutesDelayedTopics bool
	// TopicsSkipCC does not check the keys in CC and BCC against a topic permission.
	TopicsSkipCC bool
}

// All are the profiles, in the order of package sim's constants.
var All = []*Profile{&RabbitMQ42, &Textbook, &RabbitMQ313, &RabbitMQ41, &RabbitMQ43}

// Names lists the profiles for a person.
const Names = "3.13, 4.1, 4.2, 4.3 or textbook"

// Variable is the environment variable that names the profile wherever none is given.
const Variable = "RABBITSIM_PROFILE"

// FromEnvironment returns the profile that Variable names, or the default.
func FromEnvironment(getenv func(string) string) (*Profile, error) {
	name := getenv(Variable)
	if name == "" {
		return All[0], nil
	}
	p, err := Parse(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Variable, err)
	}
	return p, nil
}

var versionPattern = regexp.MustCompile(`^v?(\d{1,4})\.(\d{1,4})(\.\d+)?([-+].+)?$`)

// series returns a number that places a version's series among the others.
func series(version string) (n int, ok bool) {
	parts := versionPattern.FindStringSubmatch(version)
	if parts == nil {
		return 0, false
	}
	major, _ := strconv.Atoi(parts[1])
	minor, _ := strconv.Atoi(parts[2])
	return major*100_000 + minor, true
}

// Parse returns the profile with that name, or that of a version or an image's tag. As in a tag,
// a major version alone stands for its newest series.
func Parse(name string) (*Profile, error) {
	major, _, _ := strings.Cut(name, "-")
	var newest *Profile
	for _, p := range All {
		if own, _ := series(p.Name); strings.HasPrefix(p.Name, major+".") && (newest == nil || newest.before(own)) {
			newest = p
		}
	}
	if newest != nil {
		return newest, nil
	}
	wanted, isVersion := series(name)
	var nearest *Profile
	least := math.MaxInt
	for _, p := range All {
		own, numbered := series(p.Name)
		if p.Name == name || isVersion && numbered && own == wanted {
			return p, nil
		}
		if distance := max(own-wanted, wanted-own); isVersion && numbered && distance < least {
			nearest, least = p, distance
		}
	}
	if nearest != nil {
		return nil, fmt.Errorf("unknown profile %q: that version is not simulated, and the nearest is %s; it must be %s", name, nearest.Name, Names)
	}
	return nil, fmt.Errorf("unknown profile %.60q: it must be %s", name, Names)
}

func (p *Profile) before(other int) bool {
	own, _ := series(p.Name)
	return own < other
}
