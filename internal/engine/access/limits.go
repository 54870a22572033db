package access

import (
	"fmt"
	"slices"
	"strings"
)

// The names of the limits.
const (
	MaxConnections = "max-connections"
	MaxChannels    = "max-channels"
	MaxQueues      = "max-queues"
)

// UserLimits and VHostLimits are the limits that each can have.
var (
	UserLimits  = []string{MaxConnections, MaxChannels}
	VHostLimits = []string{MaxConnections, MaxQueues}
)

// Limits are those of a user or a vhost, by name. A negative one is no limit.
type Limits map[string]int64

// Set sets a limit, which must be one of the known.
func (l *Limits) Set(known []string, name string, value int64) error {
	if !slices.Contains(known, name) {
		return fmt.Errorf("the limit %.60q is not %s", name, strings.Join(known, " or "))
	}
	if *l == nil {
		*l = Limits{}
	}
	(*l)[name] = value
	return nil
}

// Reached reports whether a limit allows no more. It calls count only if there is one.
func (l Limits) Reached(name string, count func() int) bool {
	most, set := l[name]
	return set && most >= 0 && int64(count()) >= most
}
