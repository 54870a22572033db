package explain

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
)

const fixCredentials = "correct the client's credentials; on loopback, those in the broker's own URL always work"

func (w *Warnings) checkDenied(ev *engine.Event) {
	r, vhost := ev.Detail.Refusal, ev.Place.VHost
	warning := Warning{Code: CodeAccessRefused, VHost: vhost}
	switch r.Kind {
	case access.UnknownUser:
		warning.Cause, warning.Fix = fmt.Sprintf("a login was refused: there is no user %.255q", r.User), "add the user, or "+fixCredentials
	case access.WrongPassword:
		warning.Cause, warning.Fix = fmt.Sprintf("a login was refused: user %q has another password, or none", r.User), fixCredentials
	case access.NoPermission:
		warning.Cause, warning.Fix = fmt.Sprintf("user %q was refused, having no permissions in vhost %q", r.User, vhost), "give the user permissions there; no tag grants any"
	case access.NoMatch:
		warning.Cause, warning.Fix = mismatch(r)
	case access.UserLimit:
		warning.Code, warning.Fix = CodeLimitReached, "close what the application no longer uses, or raise the limit"
		warning.Cause = fmt.Sprintf("user %q was refused, having reached its %s of %d", r.User, r.Limit, r.Most)
	case access.VHostLimit:
		warning.Code, warning.Fix = CodeLimitReached, "close or delete what is no longer used, or raise the limit"
		warning.Cause = fmt.Sprintf("user %q was refused, as vhost %q has reached its %s of %d", r.User, vhost, r.Limit, r.Most)
	}
	w.Raise(warning)
}

func mismatch(r *access.Refusal) (cause, fix string) {
	pattern, name := r.Permission.Pattern(r.Right), r.Resource.Name
	fix = fmt.Sprintf("widen the user's %s pattern, or use a name that it matches", r.Right)
	if r.Permission.Topic {
		return fmt.Sprintf("user %q was refused on exchange %q: its topic permission's %s pattern `%s` does not match the routing key %q", r.User, name, r.Right, pattern, r.Key), fix
	}
	if name == "amq.default" {
		fix += "; permissions know the default exchange as amq.default"
	}
	return fmt.Sprintf("user %q was refused: its %s pattern `%s` does not match %s %q", r.User, r.Right, pattern, r.Resource.Kind, name), fix
}
