package spell

import (
	"regexp"
	"strings"
)

// meanings has the words that people write for RabbitMQ's names and for the scenario
// verbs, without "x-". No word leads to a name that would do something else.
var meanings = []struct{ name, words string }{
	{"message-ttl", "ttl msg-ttl time-to-live message-expiry message-expires message-expiration expiration"},
	{"expiration", "ttl message-ttl time-to-live expires expiry"},
	{"expires", "queue-ttl queue-expires queue-expiry"},
	{"dead-letter-exchange", "dlx dle dl-exchange dlx-exchange dlq-exchange dead-letter dead-exchange"},
	{"dead-letter-routing-key", "dlq dlk dlrk dlx-key dlx-routing-key dlq-routing-key dl-routing-key dead-letter-key dead-letter-routing dead-letter-queue"},
	{"max-length", "max-len max-messages max-count max-queue-length length"},
	{"max-length-bytes", "max-bytes max-size max-size-bytes"},
	{"max-priority", "priority priorities"},
	{"delivery-limit", "max-retries max-retry retry-limit max-deliveries max-delivery-count max-attempts"},
	{"queue-type", "type"},
	{"single-active-consumer", "sac single-active single-consumer"},
	{"consumer-timeout", "ack-timeout"},
	{"max-age", "retention"},
	{"alternate-exchange", "ae alternate alt-exchange alternative-exchange"},
	{"advance", "sleep wait"},
	{"publish", "send produce"},
	{"queue", "declare declare-queue queue-declare"},
	{"exchange", "declare-exchange exchange-declare"},
	{"consume", "subscribe"},
	{"get", "receive fetch"},
	{"prefetch", "qos"},
}

var hump = regexp.MustCompile(`([a-z])([A-Z])`)

// Meant returns the candidate that a word stands for by meaning, or else by spelling, or "" if none is near.
// A leading "x-", a trailing "-ms", underscores and camel case make no difference.
func Meant(word string, candidates []string) string {
	word = hump.ReplaceAllString(word[:min(len(word), longest)], "$1-$2")
	word = strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(word), "_", "-"), "x-")
	word = strings.TrimSuffix(word, "-ms")
	bare, byBare := make([]string, len(candidates)), map[string]string{}
	for i, c := range candidates {
		bare[i] = strings.TrimPrefix(c, "x-")
		byBare[bare[i]] = c
	}
	if c, same := byBare[word]; same {
		return c
	}
	for _, m := range meanings {
		if c, offered := byBare[m.name]; offered && strings.Contains(" "+m.words+" ", " "+word+" ") {
			return c
		}
	}
	// Two edits make any short word into another.
	if nearest, edits := Nearest(word, bare); edits <= 1 || edits == 2 && len(nearest) > 7 {
		return byBare[nearest]
	}
	return ""
}
