package camera

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

const longestKeys = 200 // of all the bindings between two nodes

// touchExchanges has every exchange in the drawing inspected again, and adds those in use.
func (c *Camera) touchExchanges(v *engine.VHost) {
	for _, x := range v.Exchanges() {
		predeclared := x.Name == "" || strings.HasPrefix(x.Name, "amq.")
		if !c.film.sparse && (!predeclared || len(x.Bindings()) > 0) {
			c.exchange(x.Name)
		}
	}
	for _, n := range c.all {
		if n.kind == scene.Exchange {
			c.touch(n)
		}
	}
	c.film.rewired = false
}

func (c *Camera) inspectExchange(x *engine.Exchange, n *node) scene.State {
	if x.Name == "" {
		return scene.State{Detail: "exchange", Links: usedLinks(n)}
	}
	s := scene.State{Detail: x.Kind}
	if x.RoutesAs() != x.Kind {
		s.Detail = "delayed " + x.RoutesAs()
	}
	link := func(to *node, label string) {
		i := slices.IndexFunc(s.Links, func(l scene.Link) bool { return l.To == to.id })
		if i < 0 {
			s.Links = append(s.Links, scene.Link{To: to.id, Label: scene.Text(label, longestKeys)})
		} else if len(s.Links[i].Label) < longestKeys {
			s.Links[i].Label += ", " + scene.Text(label, longestKeys)
		}
	}
	for _, b := range x.Bindings() {
		to, label := b.Destination(), strings.TrimSpace(b.Key+" "+pairs(b.Args))
		if part, whole := b.Share(); whole > 0 {
			label = fmt.Sprintf("%d of %d", part, whole)
		}
		if to.Kind == "exchange" {
			link(c.exchange(to.Name), label)
		} else if q := c.nodes[nodeKey{kind: scene.Queue, name: to.Name}]; q != nil {
			link(q, label)
		}
	}
	if name, set := x.Alternate(); set {
		link(c.exchange(name), "alternate")
	}
	return s
}

// deadLetterLinks leads straight to the queue if the way is through the default exchange.
func (c *Camera) deadLetterLinks(q *engine.Queue) []scene.Link {
	exchange, key := q.Config.Get(queue.DeadLetterExchange), q.Config.Get(queue.DeadLetterRoutingKey)
	switch {
	case exchange == nil:
		return nil
	case exchange.Text() == "" && key.Text() != "":
		return []scene.Link{{To: c.queue(key.Text()).id, Dead: true}}
	}
	return []scene.Link{{To: c.exchange(exchange.Text()).id, Label: scene.Text(key.Text(), longestKeys), Dead: true}}
}

// use notes a way that no binding shows: from the publisher, or from the default exchange.
func (c *Camera) use(from, to *node) {
	if !slices.Contains(from.used, to) {
		from.used = append(from.used, to)
		c.touch(from)
	}
}

func usedLinks(n *node) (links []scene.Link) {
	for _, to := range n.used {
		links = append(links, scene.Link{To: to.id})
	}
	return links
}
