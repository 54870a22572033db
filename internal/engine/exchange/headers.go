package exchange

import (
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// headers routes to the bindings whose arguments the message's headers match.
type headers[T any] struct{ list[T] }

func (*headers[T]) Check(p Proposal) error {
	v, set := p.Args["x-match"]
	switch mode, isText := v.(string); {
	case !set:
	case !isText:
		return queue.Errorf(queue.PreconditionFailed,
			"Invalid x-match field type %s (value %s); expected longstr", field.TypeName(v), field.Term(v))
	case !slices.Contains([]string{"all", "any", "all-with-x", "any-with-x"}, mode):
		return queue.Errorf(queue.PreconditionFailed,
			"Invalid x-match field value %s; expected all, any, all-with-x, or any-with-x", field.Term(v))
	}
	return nil
}

func (h *headers[T]) Route(out []T, m *message.Message) []T {
	headers := routingHeaders(m)
	for _, b := range h.list {
		if headersMatch(b.Args, headers) {
			out = append(out, b.To)
		}
	}
	return out
}

// routingHeaders are the message's own, and of its history all but x-death.
func routingHeaders(m *message.Message) field.Table {
	var p message.Properties
	if m.Rest != nil {
		p.Headers = m.Rest.Headers
	}
	if m.Dead() {
		deaths := m.Path.Deaths.Headers()
		delete(deaths, "x-death")
		p.SetHeaders(deaths)
	}
	return p.Headers
}

func headersMatch(args, headers field.Table) bool {
	mode, _ := args["x-match"].(string)
	needAll, withX := !strings.HasPrefix(mode, "any"), strings.HasSuffix(mode, "-with-x")
	for key, want := range args {
		if key == "x-match" || !withX && strings.HasPrefix(key, "x-") {
			continue
		}
		got, present := headers[key]
		// A null in the binding asks only that the header be there.
		if matches := present && (want == nil || field.Equivalent(want, got)); matches != needAll {
			return matches
		}
	}
	return needAll
}
