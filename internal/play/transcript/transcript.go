package scenario

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A Transcript writes down, as scenario steps, what is done to a broker from Go
// or over AMQP, so that it can be played again without the code that did it.
type Transcript struct {
	host  *host.Host
	vhost string

	// The rest is guarded by the broker's lock.
	engine  *engine.Engine
	steps   []*transcribed
	at      engine.Time
	clients []*transcribedClient
	unnamed *transcribed // the last step, if the broker is to choose its name
}

// A transcribedClient stands for one channel of a connection at a time.
type transcribedClient struct {
	name    string
	conn    *engine.Conn
	channel *engine.Channel
}

type transcribed struct {
	client, verb   string
	words          []string
	options, table field.Table
}

// Transcribe starts a transcript of the broker's virtual host. Start it on a new
// broker: what was done before is not in it. It keeps every published body.
func Transcribe(b *sim.Broker) *Transcript {
	h, vhost := host.Of(b)
	e := h.Look()
	defer h.Unlock()
	t := &Transcript{host: h, vhost: vhost, engine: e, at: e.Now()}
	e.Journal(t.note)
	e.Watch(t.amend)
	return t
}

// String returns the scenario so far, without result lines.
func (t *Transcript) String() string {
	t.host.Look()
	defer t.host.Unlock()
	var text strings.Builder
	for _, s := range append(slices.Clone(t.steps), t.elapsed()...) {
		s.write(&text)
	}
	return text.String()
}

func (t *Transcript) elapsed() []*transcribed {
	if d := t.engine.Now() - t.at; d > 0 {
		return []*transcribed{{verb: "advance", words: []string{d.String()}}}
	}
	return nil
}

func (t *Transcript) note(r engine.Request) {
	t.unnamed = nil
	s := &transcribed{verb: r.Verb, options: field.Table{}, table: field.Clone(r.Args)}
	if t.attribute(s, r.Channel) && t.describe(s, r) {
		t.add(s)
	}
}

func (t *Transcript) add(s *transcribed) {
	t.steps = append(append(t.steps, t.elapsed()...), s)
	t.at = t.engine.Now()
}

// attribute names the step's client, and reports whether the step belongs in the transcript.
func (t *Transcript) attribute(s *transcribed, ch *engine.Channel) bool {
	if ch != nil && ch.VHost().Name != t.vhost {
		return false
	}
	if ch == nil || ch.Conn() == nil { // the broker's own methods are the unnamed client
		return true
	}
	conn := ch.Conn()
	i := slices.IndexFunc(t.clients, func(c *transcribedClient) bool { return c.channel == ch })
	if i < 0 && s.verb == "close-channel" {
		return false // it did nothing, or a fault step has closed it
	}
	if i < 0 {
		i = slices.IndexFunc(t.clients, func(c *transcribedClient) bool {
			return c.conn == conn && c.channel.Err() != nil
		})
	}
	if i < 0 && s.verb == "confirm" {
		return false
	}
	if i < 0 {
		t.openOlder(conn)
		i = t.addClient(conn)
	}
	t.clients[i].channel, s.client = ch, t.clients[i].name
	if s.verb == "close-channel" && conn.Err() != nil {
		s.verb = "disconnect"
	}
	return true
}

func (t *Transcript) addClient(conn *engine.Conn) (index int) {
	t.clients = append(t.clients, &transcribedClient{name: "c" + strconv.Itoa(len(t.clients)+1), conn: conn})
	return len(t.clients) - 1
}

// openOlder gives a step that does nothing to each client that connected before
// conn and has been idle since. A scenario's client connects at its first step,
// and a fault closes connections oldest first.
func (t *Transcript) openOlder(conn *engine.Conn) {
	for _, older := range t.engine.Connections() {
		if older == conn {
			return
		}
		known := slices.ContainsFunc(t.clients, func(c *transcribedClient) bool { return c.conn == older })
		if channels := older.Channels(); !known && len(channels) > 0 && older.VHost().Name == t.vhost {
			i := t.addClient(older)
			c := t.clients[i]
			c.channel = channels[0]
			t.add(&transcribed{client: c.name, verb: "prefetch", words: []string{"0"}})
		}
	}
}

var flagOptions = map[string]engine.Flags{
	"auto-delete": engine.AutoDelete, "exclusive": engine.Exclusive, "internal": engine.Internal,
	"if-unused": engine.IfUnused, "if-empty": engine.IfEmpty, "mandatory": engine.Mandatory,
	"auto-ack": engine.AutoAck, "multiple": engine.Multiple, "requeue": engine.Requeue, "global": engine.Global,
}

var wordCounts = map[string]int{
	"queue": 1, "purge": 1, "delete-queue": 1, "delete-exchange": 1, "get": 1, "cancel": 1,
	"exchange": 2, "consume": 2, "bind": 3, "unbind": 3, "bind-exchange": 3, "unbind-exchange": 3,
}

// describe fills in the step, and reports whether the request has one.
func (t *Transcript) describe(s *transcribed, r engine.Request) bool {
	s.words = r.Words[:wordCounts[r.Verb]]
	for name, flag := range flagOptions {
		if r.Flags.Has(flag) {
			s.options[name] = true
		}
	}
	switch r.Verb {
	case "confirm": // a scenario's publisher always confirms
		return false
	case "queue", "exchange":
		if r.Flags.Has(engine.Passive) {
			s.verb, s.options, s.table = "inspect", nil, nil
			return r.Verb == "queue"
		}
		if !r.Flags.Has(engine.Durable) {
			s.options["durable"] = false
		}
	case "publish":
		s.publish(r)
		return !t.engine.Blocked()
	case "prefetch", "nack-next":
		s.words = []string{strconv.FormatUint(r.N, 10)}
	case "ack", "nack", "reject":
		tag := r.N
		for r.N == 0 && r.Channel.UnackedAfter(tag) { // 0 stands for the newest
			tag++
		}
		s.options["tag"] = int64(tag)
		return tag != 0
	case "recover":
		s.options = field.Table{"requeue": r.Flags.Has(engine.Requeue)}
	case "policy", "delete-policy":
		s.policy(r)
	case "drop-connections", "restart":
		for _, c := range t.clients {
			c.conn, c.channel = nil, nil
		}
	}
	if r.Verb == "queue" || r.Verb == "consume" {
		// The format has only the arguments that can mean something to the broker.
		for key := range s.table {
			if !strings.HasPrefix(key, "x-") {
				delete(s.table, key)
			}
		}
		if s.words[0] == "" {
			t.unnamed = s
		}
	}
	return true
}

// amend corrects the last step by what its request did not say: a generated name,
// or that a policy was another virtual host's.
func (t *Transcript) amend(events []engine.Event) {
	for _, ev := range events {
		switch {
		case ev.Kind == engine.PolicySet || ev.Kind == engine.PolicyDeleted:
			if last := len(t.steps) - 1; ev.Place.VHost != t.vhost && last >= 0 && strings.HasSuffix(t.steps[last].verb, "policy") {
				t.steps = t.steps[:last]
			}
		case t.unnamed == nil:
		case ev.Kind == engine.QueueDeclared:
			t.unnamed.words[0], t.unnamed = ev.Place.Name, nil
		case ev.Kind == engine.ConsumerStarted:
			t.unnamed.words[0], t.unnamed = ev.Text, nil
		}
	}
}

func (s *transcribed) publish(r engine.Request) {
	label := bytes.TrimRight(r.Body, "~")
	s.words = []string{r.Words[0], string(label)}
	p := cmp.Or(r.Properties, &message.Properties{})
	for name, value := range (field.Table{
		"exchange": r.Words[1], "expiration": p.Expiration, "content-type": p.ContentType,
		"content-encoding": p.ContentEncoding, "correlation-id": p.CorrelationID, "message-id": p.MessageID,
		"reply-to": p.ReplyTo, "user-id": p.UserID, "app-id": p.AppID, "type": p.Type,
		"priority": int64(p.Priority), "delivery-mode": int64(p.DeliveryMode), "timestamp": p.Timestamp,
	}) {
		if value != "" && value != int64(0) {
			s.options[name] = value
		}
	}
	if len(label) < len(r.Body) {
		s.options["size"] = int64(len(r.Body))
	}
	if len(p.Headers) > 0 {
		s.options["headers"] = field.Clone(p.Headers)
	}
}

func (s *transcribed) policy(r engine.Request) {
	p := r.Policy
	if p.Operator {
		s.verb = strings.Replace(s.verb, "policy", "operator-policy", 1)
	}
	s.words = []string{p.Name}
	if r.Verb == "policy" {
		s.words, s.table = append(s.words, p.Pattern), p.Definition
		s.options["apply-to"] = p.ApplyTo
		if p.Priority != 0 {
			s.options["priority"] = p.Priority
		}
	}
}

// A client may not declare a name that starts with "amq.", so the ones that the
// broker made up lose that.
var generatedNames = strings.NewReplacer("amq.gen-", "gen-")

func (s *transcribed) write(text *strings.Builder) {
	if s.client != "" {
		text.WriteString(s.client + ": ")
	}
	text.WriteString(s.verb)
	for i, word := range s.words {
		if s.verb != "publish" || i == 0 {
			word = generatedNames.Replace(word)
		}
		text.WriteString(" " + script.Word(word))
	}
	for _, table := range []field.Table{s.options, s.table} {
		for _, key := range field.Keys(table) {
			value := table[key]
			if name, ok := value.(string); ok && key == "reply-to" {
				value = generatedNames.Replace(name)
			}
			fmt.Fprintf(text, " %s=%s", script.Word(key), script.Value(value))
		}
	}
	text.WriteByte('\n')
}
