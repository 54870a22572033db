package ctl

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// admin is the first generation of that tool, which Testcontainers declares a topology with.
const admin = "rabbitmqadmin"

// A declarable is a kind of object. Each word of its path that is in braces is filled in from a field.
type declarable struct {
	path string
	// fields are those that it takes. One that ends in "!" is needed, and one with "=" has a default.
	fields string
}

var declarables = map[string]declarable{
	"exchange":        {"exchanges/{vhost}/{name}", "name! type! durable=true auto_delete internal arguments"},
	"queue":           {"queues/{vhost}/{name}", "name! durable=true auto_delete arguments queue_type"},
	"binding":         {"bindings/{vhost}/e/{source}/{kind}/{destination}", "source! destination! destination_type=queue routing_key= arguments"},
	"vhost":           {"vhosts/{name}", "name! tracing"},
	"vhost_limit":     {"vhost-limits/{vhost}/{name}", "vhost! name! value!"},
	"user":            {"users/{name}", "name! tags! password password_hash hashing_algorithm"},
	"permission":      {"permissions/{vhost}/{user}", "vhost! user! configure! write! read!"},
	"policy":          {"policies/{vhost}/{name}", "name! pattern! definition! priority apply-to"},
	"operator_policy": {"operator-policies/{vhost}/{name}", "name! pattern! definition! priority apply-to"},
}

var jsonFields = strings.Fields("durable auto_delete internal tracing arguments definition priority value")

func (c *call) runAdmin(_ string, args []string) error {
	f, login := c.flags, defaultLogin()
	password, _ := login.Password()
	vhost, host, port := f.StringP("vhost", "V", "/", ""), f.StringP("host", "H", "localhost", ""), f.StringP("port", "P", "15672", "")
	user, secret := f.StringP("username", "u", login.Username(), ""), f.StringP("password", "p", password, "")
	f.BoolP("quiet", "q", false, "")
	f.Bool("silent", false, "")
	usage := fmt.Errorf("rabbitsim's %s has only `import FILE` and `declare KIND FIELD=VALUE...`, for the kinds %s", admin, strings.Join(slices.Sorted(maps.Keys(declarables)), ", "))
	if err := f.Parse(args); err != nil {
		return fmt.Errorf("%w; %w", err, usage)
	}
	kind, known := declarables[f.Arg(1)]
	imports := f.Arg(0) == "import" && f.NArg() == 2
	if !imports && (f.Arg(0) != "declare" || !known) {
		return usage
	}
	if err := c.aim(""); err != nil {
		return err
	}
	if f.Changed("host") || f.Changed("port") {
		c.aimAt(*host, *port)
	}
	if c.login == nil || f.Changed("username") || f.Changed("password") { // unlike the others, this tool acts as a user
		c.login = url.UserPassword(*user, *secret)
	}
	if err := c.reach(); err != nil {
		return err
	}
	if imports {
		return c.load(f.Arg(1))
	}
	values, err := kind.read(f.Args()[2:])
	if err == nil {
		err = c.declare(kind, cmp.Or(values["vhost"], *vhost), values)
	}
	if err == nil {
		c.say("%s declared", f.Arg(1))
	}
	return err
}

func (d declarable) read(args []string) (map[string]string, error) {
	values, allowed := map[string]string{}, []string(nil)
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		values[name] = value
	}
	for field := range strings.FieldsSeq(d.fields) {
		name, fallback, hasDefault := strings.Cut(field, "=")
		name, needed := strings.CutSuffix(name, "!")
		switch _, given := values[name]; {
		case needed && !given:
			return nil, fmt.Errorf("mandatory argument %q required", name)
		case hasDefault && !given:
			values[name] = fallback
		}
		allowed = append(allowed, name)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(allowed, name) {
			return nil, fmt.Errorf("argument %.60q is not recognised; it must be one of %s", name, strings.Join(allowed, ", "))
		}
	}
	return values, nil
}

func (c *call) declare(d declarable, vhost string, values map[string]string) error {
	body := object{}
	for name, value := range values {
		if body[name] = value; slices.Contains(jsonFields, name) {
			body[name] = json.RawMessage(value)
		}
	}
	if kind := values["queue_type"]; kind != "" {
		arguments := map[string]json.RawMessage{}
		if json.Unmarshal([]byte(cmp.Or(values["arguments"], "{}")), &arguments) != nil || arguments == nil {
			return errors.New("arguments must be a JSON object")
		}
		arguments["x-queue-type"], body["arguments"] = json.RawMessage(compact(kind)), arguments
	}
	method := http.MethodPut
	if kind, binds := values["destination_type"]; binds {
		method, values["kind"] = http.MethodPost, kind[:min(len(kind), 1)]
	}
	values["vhost"] = vhost
	parts := strings.Split(d.path, "/")
	for i, part := range parts {
		if name := strings.Trim(part, "{}"); name != part {
			parts[i] = values[name]
		}
	}
	return c.write(method, api(parts[0], parts[1:]...), body)
}
