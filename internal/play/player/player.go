// Package player plays the steps of a scenario on a broker, real or simulated,
// and writes what its clients see as result lines.
package player

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// longestError is in bytes. The broker's own cut depends on the name of the virtual host.
const longestError = 200

// MaxResults bounds the bytes of all result lines. The scenario's own limits do
// not, as each line repeats a message's headers, and a stream can be read again and again.
// Only tests change it.
var MaxResults = 512 << 20

// A Player plays steps in turn on one target.
type Player struct {
	target  Target
	clients map[string]*client
	held    []*script.Step // the steps of blocked clients, in order
	results []string
	said    int // bytes in the descriptions of deliveries so far
}

// A client is one connection with one channel, for as long as that channel is open.
type client struct {
	ch           Channel
	confirmsOrTx bool
	consumers    map[string]consumer
	unsettled    []Delivery // ordered by tag
}

type consumer struct{ autoAck, full bool }

// New returns a player with no clients yet.
func New(target Target) *Player {
	return &Player{target: target, clients: map[string]*client{}}
}

// Play plays one step and returns its result lines. What the broker refuses is
// a result; an error means that the step could not be played.
func (p *Player) Play(ctx context.Context, s *script.Step) ([]string, error) {
	p.results = nil
	if err := p.play(ctx, s); err != nil {
		return nil, err
	}
	if err := p.release(ctx); err != nil {
		return nil, err
	}
	for i, result := range p.results { // as a file would hold it
		p.results[i] = strings.TrimSpace(strings.ReplaceAll(result, "\n", `\n`))
	}
	return p.results, nil
}

func (p *Player) play(ctx context.Context, s *script.Step) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	switch err := p.request(ctx, s); {
	case errors.Is(err, ErrRefused):
		p.say("connection refused")
	case err != nil && !errors.Is(err, ErrClosed):
		return err
	}
	return p.collect()
}

func (p *Player) request(ctx context.Context, s *script.Step) error {
	o := s.Op()
	if o.Scope() != op.OnChannel {
		return p.administer(ctx, o)
	}
	c := p.clients[s.Client]
	if c == nil {
		ch, err := p.target.Open(s.Client)
		if err != nil {
			return err
		}
		c = &client{ch: ch, consumers: map[string]consumer{}}
		p.clients[s.Client] = c
	}
	if messages, _ := s.Load(); c.ch.Waits(messages > 0) {
		p.held = append(p.held, s)
		p.say("blocked")
		return nil
	}
	return request{ctx, p, c, s}.play(o)
}

// release plays the steps of blocked clients once the block is lifted.
func (p *Player) release(ctx context.Context) error {
	if len(p.held) == 0 || p.clients[p.held[0].Client].ch.Waits(false) {
		return nil
	}
	held := p.held
	p.held = nil
	for _, s := range held {
		if err := p.play(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (p *Player) say(result string) { p.results = append(p.results, result) }

// describe writes a delivery, if there is still room for it.
func (p *Player) describe(d Delivery, full bool) (string, error) {
	line := describe(d, full)
	if p.said += len(d.Consumer) + len(line); p.said > MaxResults {
		return "", fmt.Errorf("a scenario's results may take at most %d MiB", MaxResults>>20)
	}
	return line, nil
}

// collect reports closed channels, and after them each consumer's deliveries
// and cancellation, by consumer name.
func (p *Player) collect() error {
	news, err := p.target.Collect()
	if err != nil || len(news) == 0 {
		return err
	}
	byConsumer := map[string][]string{}
	for _, n := range news {
		c := p.clients[n.Client]
		for _, d := range n.Deliveries {
			to := c.consumers[d.Consumer]
			line, err := p.describe(d, to.full)
			if err != nil {
				return err
			}
			byConsumer[d.Consumer] = append(byConsumer[d.Consumer], d.Consumer+" <- "+line)
			if !to.autoAck {
				c.hold(d)
			}
		}
		for _, name := range n.Cancelled {
			byConsumer[name] = append(byConsumer[name], name+" cancelled")
		}
		if n.Code != 0 {
			reason := strings.Join(strings.Fields(n.Reason), " ")
			p.say(fmt.Sprintf("error %d %s", n.Code, reason[:min(len(reason), longestError)]))
		} else if n.Reason != "" {
			p.say(n.Reason)
		}
		if n.Closed {
			delete(p.clients, n.Client)
			p.held = slices.DeleteFunc(p.held, func(s *script.Step) bool { return s.Client == n.Client })
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byConsumer)) {
		p.results = append(p.results, byConsumer[name]...)
	}
	return nil
}

func (c *client) hold(d Delivery) {
	i, _ := c.position(d.Tag)
	c.unsettled = slices.Insert(c.unsettled, i, d)
}

func (c *client) position(tag uint64) (int, bool) {
	return slices.BinarySearchFunc(c.unsettled, tag, func(d Delivery, tag uint64) int { return cmp.Compare(d.Tag, tag) })
}

// oldest finds the oldest unsettled delivery, with that body if one is given.
func (c *client) oldest(body ...string) (Delivery, bool) {
	for _, d := range c.unsettled {
		if len(body) == 0 || string(label(d.Body)) == body[0] {
			return d, true
		}
	}
	return Delivery{}, false
}

// forget drops a delivery, and with multiple those before it.
func (c *client) forget(tag uint64, multiple bool) {
	i, found := c.position(tag)
	if found { // the older ones move up, since they are usually few
		copy(c.unsettled[1:], c.unsettled[:i])
		c.unsettled = c.unsettled[1:]
	}
	if multiple {
		c.unsettled = c.unsettled[i:]
	}
}

// Record plays all the lines on a target, and returns them with the results
// that it gave. Any error is a [*script.Error].
func Record(ctx context.Context, target Target, lines []script.Line) ([]script.Line, error) {
	p := New(target)
	lines = slices.Clone(lines)
	for i, l := range lines {
		if l.Step == nil {
			continue
		}
		var err error
		if lines[i].Results, err = p.Play(ctx, l.Step); err != nil {
			return nil, &script.Error{Line: l.Number, Cause: err}
		}
	}
	return lines, nil
}

// CheckNoFaults reports the first step that only the simulator can play.
func CheckNoFaults(lines []script.Line) error {
	for _, l := range lines {
		if l.Step != nil && l.Step.Op().Scope() == op.OnBroker {
			return &script.Error{Line: l.Number, Cause: fmt.Errorf("%s is a fault step, which only the simulator plays", l.Step.Verb)}
		}
	}
	return nil
}
