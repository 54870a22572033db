package camera

import (
	"reflect"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

type nodeKey struct {
	kind  scene.Kind
	name  string
	owner *node // of a tray
	// channel tells apart consumers of one name.
	channel *queue.Channel
}

// A node is a box in the drawing, and what the camera remembers of it.
type node struct {
	nodeKey
	id      int
	dirty   bool
	existed bool
	state   *scene.State // in a film, as last shot

	silent silent  // of a queue
	trays  []*node // of a queue or the publisher
	used   []*node // where the publisher or the default exchange has sent messages

	// A tray has had these messages.
	had []*engine.Delivery
}

// silent is what can change in a queue with no event that names the queue.
type silent struct {
	expiresAt        engine.Time
	policy, operator *policy.Policy
}

func silentOf(q *engine.Queue) silent { return silent{q.ExpiresAt(), q.Policy, q.OperatorPolicy} }

func (c *Camera) node(key nodeKey) *node {
	if n := c.nodes[key]; n != nil {
		return n
	}
	n := &node{nodeKey: key, id: len(c.run.Nodes)}
	shown := scene.Node{Kind: key.kind, Name: scene.Text(key.name, scene.LongestText), Prior: c.film != nil && c.film.prior[key]}
	switch {
	case key.owner != nil:
		key.owner.trays = append(key.owner.trays, n)
		shown.Owner = key.owner.id
		if key.name == "" {
			shown.Name = "get"
		}
	case key.kind == scene.Queue:
		c.queues = append(c.queues, n)
	case key.name == "":
		shown.Name = "(default)"
	}
	c.nodes[key], c.all, c.run.Nodes = n, append(c.all, n), append(c.run.Nodes, shown)
	if key.kind == scene.Queue || key.kind == scene.Exchange || key.kind == scene.Consumer && key.name != "" {
		c.counted++
	}
	c.touch(n)
	if c.film != nil && key.owner == nil {
		c.film.rewired = true
	}
	return n
}

func (c *Camera) queue(name string) *node { return c.node(nodeKey{kind: scene.Queue, name: name}) }

func (c *Camera) exchange(name string) *node {
	return c.node(nodeKey{kind: scene.Exchange, name: name})
}

func (c *Camera) touch(n *node) {
	if !n.dirty {
		n.dirty, c.dirty = true, append(c.dirty, n)
	}
}

// changes returns the states of the nodes that may look different from the last frame.
func (c *Camera) changes() (states []scene.State) {
	v := c.engine.VHost(c.vhost)
	if v == nil {
		return nil
	}
	// Among very many queues a renewed x-expires goes unseen, so that a step does not cost an inspection of each.
	if c.reconfigured || len(c.queues) <= MaxNodes {
		for _, n := range c.queues {
			if q := v.Queue(n.name); q != nil && silentOf(q) != n.silent {
				c.touch(n)
			}
		}
	}
	if c.film != nil && (c.film.rewired || c.reconfigured) {
		c.touchExchanges(v)
	}
	for i := 0; i < len(c.dirty); i++ { // an inspection may touch more
		n := c.dirty[i]
		state := c.inspect(v, n)
		state.Node = n.id
		if c.film == nil || n.state == nil || !reflect.DeepEqual(*n.state, state) {
			states = append(states, state)
		}
		if c.film != nil {
			n.state = &state
		}
	}
	for _, n := range c.dirty {
		n.dirty = false
	}
	c.dirty, c.reconfigured = c.dirty[:0], false
	return states
}

func (c *Camera) inspect(v *engine.VHost, n *node) scene.State {
	switch n.kind {
	case scene.Publisher:
		return scene.State{Links: usedLinks(n)}
	case scene.Exchange:
		if x := v.Exchange(n.name); x != nil {
			n.existed = true
			return c.inspectExchange(x, n)
		}
	case scene.Queue:
		for _, tray := range n.trays {
			c.touch(tray)
		}
		if q := v.Queue(n.name); q != nil {
			n.existed, n.silent = true, silentOf(q)
			return c.inspectQueue(q, n)
		}
	default:
		return c.inspectTray(v, n)
	}
	if n.existed {
		return scene.State{Gone: true, Detail: "deleted"}
	}
	return scene.State{Gone: true, Detail: "not declared"}
}
