package playground

import (
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/lessons"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
	"github.com/rabbitsim/rabbitsim/sim"
)

// Editor returns what the editor offers: the lessons, and help for that profile.
func Editor(chosen sim.Profile) page.Editor {
	editor := page.Editor{Help: help(chosen), MaxText: MaxText, MaxSeconds: MaxTime.Seconds()}
	for _, name := range lessons.Names {
		editor.Lessons = append(editor.Lessons, page.Lesson{Name: name, Source: editable(lessons.Text(name))})
	}
	editor.Lessons = append(editor.Lessons, page.Lesson{Name: "blank"})
	return editor
}

// editable leaves out a lesson's recorded results, which an edit would make
// untrue, and puts each paragraph on one line, since the editor folds lines itself.
func editable(lesson string) string {
	var lines []string
	for line := range strings.SplitSeq(lesson, "\n") {
		switch last := len(lines) - 1; {
		case strings.HasPrefix(line, ">"):
		case last >= 0 && strings.HasPrefix(line, "# ") && strings.HasPrefix(lines[last], "# "):
			lines[last] += line[1:]
		default:
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// help is the reference beside the editor. Its verbs and arguments are those that the parser and the profile hold.
func help(chosen sim.Profile) []page.Topic {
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
			a := arguments[key]
			if key == queue.QueueType {
				a.example = t.Name
			}
			topic.Lines = append(topic.Lines, fmt.Sprintf("x-%s=%s\n%s", key, a.example, a.meaning))
		}
		topics = append(topics, topic)
	}
	return topics
}

func oneOf(values []string) string { return "one of " + strings.Join(values, ", ") }

var arguments = map[string]struct{ example, meaning string }{
	queue.QueueType:            {"", "classic (the default), quorum or stream"},
	queue.MaxLength:            {"100", "the most ready messages"},
	queue.MaxLengthBytes:       {"1000000", "the most bytes of ready bodies; for a stream, of its segments"},
	queue.Overflow:             {queue.RejectPublish, "what a full queue does: " + oneOf(queue.OverflowModes)},
	queue.MessageTTL:           {"5000", "milliseconds that a message may wait"},
	queue.Expires:              {"60000", "milliseconds without use, after which the queue is deleted"},
	queue.MaxPriority:          {"5", "the highest priority, up to 255"},
	queue.DeadLetterExchange:   {`""`, `the exchange for dead letters; "" is the default exchange`},
	queue.DeadLetterRoutingKey: {"dead", "the key for dead letters, in place of their own; needs x-dead-letter-exchange"},
	queue.DeadLetterStrategy:   {queue.AtLeastOnce, oneOf(queue.Strategies) + "; the latter needs x-overflow=reject-publish"},
	queue.DeliveryLimit:        {"3", "how many times a message may be delivered again"},
	queue.SingleActiveConsumer: {"true", "true or false: whether only one consumer at a time gets messages"},
	queue.ConsumerTimeout:      {"60000", "milliseconds that a delivery may stay unacknowledged"},
	queue.DisconnectedTimeout:  {"60000", "milliseconds to wait for a consumer on an unreachable node; no effect here"},
	queue.RetryType:            {queue.RetryFailed, "which returned messages wait: " + oneOf(queue.RetryTypes)},
	queue.RetryMin:             {"2000", "milliseconds of waiting for each failed delivery"},
	queue.RetryMax:             {"30000", "milliseconds of waiting at most"},
	queue.MaxAge:               {"7D", "how long segments are kept: a number and Y, M, D, h, m or s"},
	queue.SegmentSize:          {"1000000", "bytes in a segment"},
	queue.FilterSize:           {"16", "bytes in a chunk's filter, from 16 to 255"},
	queue.InitialGroupSize:     {"3", "the number of replicas; no effect here"},
	queue.InitialClusterSize:   {"3", "the number of replicas; no effect here"},
	queue.MaxInMemoryLength:    {"100", "a number of messages; no effect"},
	queue.MaxInMemoryBytes:     {"1000000", "a number of bytes; no effect"},
	queue.QueueMode:            {"lazy", oneOf(queue.QueueModes) + "; no effect"},
	queue.QueueVersion:         {"2", "the storage format, 1 or 2; no effect here"},
	queue.LeaderLocator:        {"balanced", "client-local or balanced: the node for the queue; no effect here"},
	queue.MasterLocator:        {"client-local", "the old name of x-queue-leader-locator"},
}
