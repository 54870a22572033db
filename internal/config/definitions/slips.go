package definitions

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/text/spell"
	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
)

// unnoticed is a mistake that RabbitMQ boots with. A load refuses it all the same, as a test would
// otherwise run without what the file was meant to give it. To a survey it is a warning with that code.
type unnoticed struct {
	error
	code string
}

func (l *loader) warn(code string, v *engine.VHost, queueName, fix, format string, args ...any) {
	l.h.Warn(explain.Warning{Code: code, VHost: v.Name, Queue: queueName, Cause: fmt.Sprintf(format, args...), Fix: fix, Object: l.current})
}

func (l *loader) notSimulated(v *engine.VHost, fix, format string, args ...any) {
	l.warn(explain.CodeNotSimulated, v, "", fix, format, args...)
}

// warnOfRefusal is for what loads here, though the profile's RabbitMQ refuses it.
func (l *loader) warnOfRefusal(vhost, fix, format string, args ...any) {
	l.h.Warn(explain.Warning{
		Code: explain.CodeImportRefused, VHost: vhost, Fix: fix, Object: l.current,
		Cause: fmt.Sprintf(format, args...) + fmt.Sprintf(": RabbitMQ %s refuses the import, and does not boot if it loads the file at start", l.e.Profile().Version),
	})
}

// useless warns of an entry, or a part of one, that RabbitMQ imports and that no client can then use as it was meant.
func (l *loader) useless(vhost string, err error) {
	if err != nil {
		what := strings.ReplaceAll(l.current.Kind, "-", " ")
		l.h.Warn(explain.Warning{
			Code: explain.CodeNoEffect, VHost: vhost, Object: l.current, Fix: "correct it",
			Cause: fmt.Sprintf("%s %.255q: %v; RabbitMQ imports it, but not as it was meant", what, l.current.Name, err),
		})
	}
}

// doubtBoot warns, in the survey of a whole node's file, of what only a node that is already running can import.
func (l *loader) doubtBoot(cause, fix string) {
	if l.whole && !l.to.Boot {
		l.h.Warn(explain.Warning{
			Code: explain.CodeImportRefused, VHost: l.to.VHost, Object: l.current, Fix: fix,
			Cause: cause + `: a new node that loads the file at start makes neither the vhost "/" nor the user guest, and does not boot`,
		})
	}
}

// checkFile catches the wrong file, a misspelt section, and an encoding that RabbitMQ does not read.
func (l *loader) checkFile(file *jsonobject.Object) error {
	known := []string{"vhosts", "users", "global_parameters"}
	for _, s := range sections {
		known = append(known, s.key)
		l.named = l.named || slices.ContainsFunc(file.Apart().List(s.key), func(o *jsonobject.Object) bool { return o.Has("vhost") })
	}
	keys := file.Keys()
	if len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(known, key) }) {
		return unnoticed{errors.New(`this is not a definitions file: it has no "queues", "exchanges", "policies" or other section of one`), explain.CodeNoEffect}
	}
	for _, key := range keys {
		if nearest, edits := spell.Nearest(key, known); edits <= 3 && !slices.Contains(known, key) && key != "limits" {
			l.h.Warn(explain.Warning{
				Code: explain.CodeNoEffect, VHost: l.to.VHost,
				Cause: fmt.Sprintf("the section %q has no effect: RabbitMQ does not know it", key), Fix: fmt.Sprintf("rename it to %q", nearest),
			})
		}
	}
	if file.Form == textfile.UTF16 || file.Form == textfile.Marked && l.e.Profile().Files.NoMark {
		l.warnOfRefusal(l.to.VHost, "save it as UTF-8, with no byte-order mark", "the file is %s", file.Form)
	}
	return nil
}

// checkFields catches a field that is misspelt or out of place, which an import passes over.
func (l *loader) checkFields(s section, v *engine.VHost, o *jsonobject.Object) {
	missing := slices.DeleteFunc(slices.Clone(s.optional), func(key string) bool { return !o.Is(key, jsonobject.Absent) })
	for _, key := range o.Keys() {
		meant, fix := key, ""
		if key == "args" {
			meant = "arguments"
		}
		_, isSetting := l.e.Profile().PolicyKeys[strings.ReplaceAll(key, "_", "-")]
		if nearest, edits := spell.Nearest(meant, missing); nearest != "" && edits <= 2 {
			fix = fmt.Sprintf("rename it to %q", nearest)
		} else if s.table != "" && (isSetting || strings.HasPrefix(key, "x-")) {
			fix = fmt.Sprintf("move it into %q", s.table)
		}
		if fix != "" {
			l.warn(explain.CodeNoEffect, v, "", fix, "the field %.255q of %s %.255q has no effect: an import does not read it there", key, s.noun, l.current.Name)
		}
	}
}
