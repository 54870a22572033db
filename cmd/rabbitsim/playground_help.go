package main

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
	"github.com/rabbitsim/rabbitsim/sim"
)

// editorHelp is the reference beside the editor. Its verbs and arguments are those that the parser and the profile hold.
func editorHelp(chosen sim.Profile) []page.Topic {
	topics := []page.Topic{
		{Title: "Example: a limit and a TTL", Lines: []string{
			"# A comment narrates the steps under it.", "queue orders x-max-length=2 x-message-ttl=5000", "publish orders a b c", "advance 5s",
		}},
		{Title: "Example: an exchange and a consumer", Lines: []string{
			"exchange shop topic", "queue work x-queue-type=quorum", "bind work shop order.*",
			"worker: consume w work", "publish order.new a exchange=shop", "worker: ack a",
		}},
		{Title: "Example: dead letters", Lines: []string{
			"queue dead", `queue jobs x-dead-letter-exchange="" x-dead-letter-routing-key=dead`, "publish jobs a", "get jobs", "reject a",
		}},
		{Title: "Verbs", Lines: script.Usage()},
	}
	for _, t := range profile.All[chosen].Types {
		topic := page.Topic{Title: fmt.Sprintf("Arguments of a %s queue in %s", t.Name, chosen)}
		for _, key := range t.Arguments {
			topic.Lines = append(topic.Lines, "x-"+key)
		}
		topics = append(topics, topic)
	}
	return topics
}
