package engine

import (
	"cmp"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/core/xdeath"
)

// inline are the properties that a Message holds itself.
const inline = message.HasPriority | message.HasDeliveryMode | message.HasExpiration

// setProperties validates a publisher's properties, and puts them in the message.
func (ch *Channel) setProperties(m *message.Message, given *message.Properties) (err error) {
	if given.Flags == 0 {
		return nil
	}
	p := *given
	for _, property := range p.All() {
		if text, isText := property.Value.(*string); isText {
			if err := checkLength("property", *text); err != nil {
				return err
			}
		}
	}
	m.Flags, m.Priority, m.DeliveryMode = p.Flags, p.Priority, p.DeliveryMode
	if p.ReplyTo == replyTo {
		if p.ReplyTo, err = ch.replyAddress(); err != nil {
			return err
		}
	}
	if p.Flags&message.HasExpiration != 0 {
		if m.TTLMillis, err = parseExpiration(p.Expiration); err != nil {
			return queue.Errorf(queue.PreconditionFailed, "invalid expiration '%s': %s", p.Expiration, err)
		}
	}
	if m.Path, p.Headers, err = takeExtraKeys(p.Headers); err != nil {
		return err
	}
	if ch.e.Profile().ResumesDeaths {
		p.Headers = resumeDeaths(m, p.Headers)
	}
	if p.Flags&message.HasUserID != 0 && ch.conn != nil && p.UserID != ch.conn.User && !ch.conn.impersonates() {
		return queue.Errorf(queue.PreconditionFailed, "user_id property set to '%s' but authenticated user was '%s'", p.UserID, ch.conn.User)
	}
	if p.Flags&^inline != 0 {
		m.Rest = message.NewRest(&p, ch.lastRest)
		ch.lastRest = m.Rest
	}
	return nil
}

// resumeDeaths has the message go on from the history in its x-death, and returns
// the headers without the entries of it that are not whole.
func resumeDeaths(m *message.Message, headers field.Table) field.Table {
	entries, isArray := headers["x-death"].([]any)
	if !isArray {
		return headers
	}
	history := xdeath.Resume(entries)
	m.Path = cmp.Or(m.Path, &message.Path{})
	m.Path.Claimed = &history
	headers = maps.Clone(headers)
	headers["x-death"] = history.Headers()["x-death"]
	if headers["x-death"] == nil {
		headers["x-death"] = []any{}
	}
	return headers
}

// parseExpiration's errors are the Erlang terms that RabbitMQ prints.
func parseExpiration(text string) (int64, error) {
	unsigned := text
	if strings.HasPrefix(text, "+") || strings.HasPrefix(text, "-") {
		unsigned = text[1:]
	}
	rest := strings.TrimLeft(unsigned, "0123456789")
	n, _ := strconv.ParseInt(text, 10, 64) // out of range reads as the nearest
	switch {
	case rest == unsigned:
		return 0, errors.New("no_integer")
	case rest != "":
		latin1 := make([]rune, len(rest))
		for i := range len(rest) {
			latin1[i] = rune(rest[i])
		}
		return 0, errors.New("{leftover_string," + strconv.Quote(string(latin1)) + "}")
	case n < 0:
		return 0, errors.New("{value_negative,-" + strings.TrimLeft(unsigned, "0") + "}")
	case n > queue.MaxTTL:
		return 0, errors.New("{value_too_large," + strings.TrimLeft(unsigned, "0") + "}")
	}
	return n, nil
}

// takeExtraKeys reads the CC and BCC headers, and returns the headers without BCC.
func takeExtraKeys(headers field.Table) (*message.Path, field.Table, error) {
	var path *message.Path
	for _, name := range [...]string{"CC", "BCC"} {
		v, set := headers[name]
		if !set {
			continue
		}
		items, isArray := v.([]any)
		if !isArray {
			return nil, nil, queue.Errorf(queue.PreconditionFailed, "invalid message: {unacceptable_type_in_header,%q,%s}", name, field.TypeName(v))
		}
		if path == nil {
			path = &message.Path{}
		}
		before := len(path.Extra)
		for _, item := range items {
			if key, isText := item.(string); isText {
				path.Extra = append(path.Extra, key)
			}
		}
		if name == "BCC" {
			path.Blind = path.Extra[before:]
			headers = maps.Clone(headers)
			delete(headers, name)
		}
	}
	return path, headers, nil
}
