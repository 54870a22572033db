package player

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

type brokerVerb func(context.Context, *Player, *script.Step) error

// brokerVerbs act on the broker from outside, and need no client.
var brokerVerbs = map[string]brokerVerb{
	"queues":                 listQueues,
	"advance":                advance,
	"policy":                 setPolicy(false),
	"operator-policy":        setPolicy(true),
	"delete-policy":          deletePolicy(false),
	"delete-operator-policy": deletePolicy(true),
}

var faultVerbs = map[string]func(FaultTarget, *script.Step) error{
	"drop-connections":   func(t FaultTarget, _ *script.Step) error { return t.DropConnections() },
	"refuse-connections": func(t FaultTarget, _ *script.Step) error { return t.RefuseConnections(true) },
	"accept-connections": func(t FaultTarget, _ *script.Step) error { return t.RefuseConnections(false) },
	"block-publishers":   func(t FaultTarget, _ *script.Step) error { return t.BlockPublishers(true) },
	"unblock-publishers": func(t FaultTarget, _ *script.Step) error { return t.BlockPublishers(false) },
	"nack-next":          func(t FaultTarget, s *script.Step) error { return t.NackNext(count(s)) },
	"restart":            func(t FaultTarget, _ *script.Step) error { return t.Restart() },
}

func faultError(s *script.Step) error {
	return fmt.Errorf("%s is a fault step, which only the simulator plays", s.Verb)
}

// count reads a step's first word, which the parser has found to be a number.
func count(s *script.Step) int {
	n, _ := strconv.Atoi(s.Words[0])
	return n
}

func listQueues(_ context.Context, p *Player, _ *script.Step) error {
	names, err := p.target.Queues()
	if len(names) == 0 {
		names = []string{"none"}
	}
	slices.Sort(names)
	p.say(strings.Join(names, " "))
	return err
}

func advance(ctx context.Context, p *Player, s *script.Step) error {
	d, err := time.ParseDuration(s.Words[0])
	if err != nil {
		return err
	}
	return p.target.Advance(ctx, d)
}

func setPolicy(operator bool) brokerVerb {
	return func(_ context.Context, p *Player, s *script.Step) error {
		return p.sayStatus(p.target.SetPolicy(operator, s.Words[0], Policy{
			Pattern:    s.Words[1],
			ApplyTo:    script.Option(s, "apply-to", "queues"),
			Priority:   script.Option(s, "priority", int64(0)),
			Definition: s.Table,
		}))
	}
}

func deletePolicy(operator bool) brokerVerb {
	return func(_ context.Context, p *Player, s *script.Step) error {
		return p.sayStatus(p.target.DeletePolicy(operator, s.Words[0]))
	}
}

func (p *Player) sayStatus(status int, err error) error {
	if status >= 300 {
		p.say("error " + strconv.Itoa(status))
	}
	return err
}
