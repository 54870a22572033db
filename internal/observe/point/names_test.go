package point

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func set(names string) map[string]bool {
	all := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		all[name] = true
	}
	return all
}

func TestANameThatChangesReadsTheSameInEveryRun(t *testing.T) {
	learnt := Learn(
		set("orders orders-retry batch20240101 orders-TestShop TestShop.dlq amq.gen-abc"),
		set("orders orders-retry batch20240101 orders-TestShop/no_fault TestShop/no_fault.dlq amq.gen-abc"))
	for name, want := range map[string]string{
		"orders-retry": "orders-retry", "batch20240101": "batch20240101", "other": "other",
		"orders-TestShop/cut_1": "orders-ID", "TestShop/cut_1.dlq": "ID.dlq", "amq.gen-abc": "amq.gen", "amq.gen-xyz": "amq.gen",
		"jobs.0b9c1f0e-7a52-4c1e-9d3e-2f6a8c4b7d10": "jobs.ID",
	} {
		assert.Equal(t, want, learnt.Steady(name), name)
	}
}

func TestPointsAreCountedByNameTargetAndApp(t *testing.T) {
	var c Counter
	var titles []string
	for _, p := range []Point{
		{Name: Publish, Preposition: "to", Subject: "my orders"}, {Name: Publish, Preposition: "to", Subject: "totals"},
		{Name: Publish, Preposition: "to", Subject: "my orders", App: "relay"}, {Name: Publish, Preposition: "to", Subject: "my orders"},
		{Name: Declare, Preposition: "of", Subject: "reply-kqzvw", Temporary: true}, {Name: Effect, Subject: "charge"}, {Name: Commit},
	} {
		c.Count(&p)
		titles = append(titles, p.Title())
	}
	assert.Equal(t, []string{
		"publish 1 to my-orders", "publish 1 to totals", "publish 1 to my-orders in relay", "publish 2 to my-orders",
		"queue.declare 1 of reply-ID", "effect 1 charge", "commit 1",
	}, titles)
}
