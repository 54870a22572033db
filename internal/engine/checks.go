package engine

import (
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

const reservedPrefix = "amq."

var lineBreaks = strings.NewReplacer("\n", "", "\r", "")

// stripLineBreaks does to the name of a queue or exchange what RabbitMQ does.
func stripLineBreaks(name string) string {
	if strings.ContainsAny(name, "\n\r") {
		return lineBreaks.Replace(name)
	}
	return name
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func notFound(r queue.Resource) error { return queue.Errorf(queue.NotFound, "no %s", r) }

// checkLength refuses what no client could send.
func checkLength(what, text string) error {
	if len(text) > field.MaxShortString {
		return queue.Errorf(queue.PreconditionFailed, "%s '%.40s...' is longer than AMQP's %d bytes", what, text, field.MaxShortString)
	}
	return nil
}

func checkNewName(r queue.Resource) error {
	if strings.HasPrefix(r.Name, reservedPrefix) {
		return queue.Errorf(queue.AccessRefused, "%s name '%s' contains reserved prefix 'amq.*'", r.Kind, r.Name)
	}
	return checkLength("name", r.Name)
}

// checkExchangeArgument refuses an argument that should name an exchange, and is not text.
func checkExchangeArgument(r queue.Resource, args field.Table, name string) error {
	v, set := args[name]
	if _, isText := v.(string); set && !isText {
		return queue.Errorf(queue.PreconditionFailed, "invalid type '%s' for arg '%s' in %s", field.TypeName(v), name, r)
	}
	return nil
}

func inequivalent(r queue.Resource, what, received, current string) error {
	return queue.Errorf(queue.PreconditionFailed, "inequivalent arg '%s' for %s: received %s but current is %s", what, r, received, current)
}

func checkSame(r queue.Resource, what, received, current string) error {
	if received != current {
		return inequivalent(r, what, "'"+received+"'", "'"+current+"'")
	}
	return nil
}

var flagNames = map[op.Flags]string{op.Durable: "durable", op.AutoDelete: "auto_delete", op.Internal: "internal"}

func checkSameFlags(r queue.Resource, received, current op.Flags, flags ...op.Flags) error {
	for _, f := range flags {
		if err := checkSame(r, flagNames[f], strconv.FormatBool(received.Has(f)), strconv.FormatBool(current.Has(f))); err != nil {
			return err
		}
	}
	return nil
}

func checkSameArgument(r queue.Resource, name string, received, current field.Table) error {
	a, hasA := received[name]
	b, hasB := current[name]
	switch {
	case hasA != hasB:
		return inequivalent(r, name, typed(a, hasA), typed(b, hasB))
	case !field.Equivalent(a, b):
		return inequivalent(r, name, untyped(a), untyped(b))
	}
	return nil
}

func untyped(v any) string {
	if v == nil {
		return "none"
	}
	return "'" + field.Plain(v) + "'"
}

func typed(v any, set bool) string {
	if !set {
		return "none"
	}
	return "the value '" + field.Plain(v) + "' of type '" + field.TypeName(v) + "'"
}
