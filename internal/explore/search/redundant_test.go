package search

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

func TestOnlyWhatAWorkerSaysBeforeItSubscribesIsAnAnnouncement(t *testing.T) {
	temporary := func(name, exchange string) *point.Point {
		return &point.Point{Name: name, App: "worker", Exchange: exchange, Queues: []string{"amq.gen-JzTY20BRgKO-HjmUJj0wLg"}, Temporary: true}
	}
	hello, echo := temporary(point.Publish, "peers"), temporary(point.Delivery, "peers")
	news, reply := temporary(point.Delivery, "news"), temporary(point.Publish, "replies")
	subscribed := &point.Point{Name: point.Subscribed, App: "worker", Subject: "orders", Queues: []string{"orders"}}
	order := &point.Point{Name: point.Delivery, App: "worker", Exchange: "peers", Queues: []string{"orders"}}
	skipped := func(points ...*point.Point) []*point.Point {
		s := setUpOf(points)
		return slices.DeleteFunc(points, func(p *point.Point) bool {
			assert.False(t, s.addsLittle(&fault.Fault{Kind: fault.Cut, Point: p}), "every point keeps its cut")
			return !s.addsLittle(&fault.Fault{Kind: fault.Crash, Point: p})
		})
	}
	assert.Equal(t, []*point.Point{hello, echo}, skipped(hello, news, subscribed, echo, order, reply, subscribed))
	assert.Empty(t, skipped(hello, echo), "such messages are all the work that it has")
}
