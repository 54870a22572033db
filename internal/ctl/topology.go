package ctl

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
)

var topologyCommands = map[string]command{
	"add_vhost":             {args: "VHOST", flags: "description tags default-queue-type", run: addVHost},
	"delete_vhost":          {args: "VHOST", run: deleteVHost},
	"set_policy":            {args: "NAME PATTERN DEFINITION", flags: "priority apply-to", run: setPolicy("policy", "policies")},
	"set_operator_policy":   {args: "NAME PATTERN DEFINITION", flags: "priority apply-to", run: setPolicy("operator policy override", "operator-policies")},
	"clear_policy":          {args: "NAME", run: clearPolicy("policy", "policies")},
	"clear_operator_policy": {args: "NAME", run: clearPolicy("operator policy", "operator-policies")},
	"import_definitions":    {args: "[FILE]", run: importDefinitions},
	"purge_queue":           {args: "QUEUE", run: purgeQueue},
	"delete_queue":          {args: "QUEUE", flags: "if-empty if-unused", run: deleteQueue},
}

// needVHost fails with the status if that of -p does not exist. Each of RabbitMQ's commands has its own.
func (c *call) needVHost(status int) error {
	err := c.get(api("vhosts", c.flag("vhost")), nil)
	if notFound(err) {
		return fail(status, "Virtual host '%s' does not exist", c.flag("vhost"))
	}
	return err
}

func addVHost(c *call) error {
	c.say("Adding vhost %q ...", c.args[0])
	if err := c.get(api("vhosts", c.args[0]), nil); !notFound(err) {
		return err
	}
	settings := object{}
	for _, name := range []string{"description", "tags", "default-queue-type"} {
		if c.flags.Changed(name) {
			settings[strings.ReplaceAll(name, "-", "_")] = c.flag(name)
		}
	}
	return c.put(api("vhosts", c.args[0]), settings)
}

func deleteVHost(c *call) error {
	c.say("Deleting vhost %q ...", c.args[0])
	err := c.delete(api("vhosts", c.args[0]))
	if notFound(err) {
		return fail(exitData, "Virtual host '%s' does not exist", c.args[0])
	}
	return err
}

func setPolicy(what, route string) func(*call) error {
	return func(c *call) error {
		c.say(`Setting %s "%s" for pattern "%s" to "%s" with priority "%s" for vhost "%s" ...`, what, c.args[0], c.args[1], c.args[2], c.flag("priority"), c.flag("vhost"))
		if err := c.needVHost(exitData); err != nil {
			return err
		}
		return c.put(api(route, c.flag("vhost"), c.args[0]), object{
			"pattern": c.args[1], "definition": json.RawMessage(c.args[2]), "priority": json.Number(c.flag("priority")), "apply-to": cmp.Or(c.flag("apply-to"), "all"),
		})
	}
}

func clearPolicy(what, route string) func(*call) error {
	return func(c *call) error {
		c.say("Clearing %s %q on vhost %q ...", what, c.args[0], c.flag("vhost"))
		err := c.delete(api(route, c.flag("vhost"), c.args[0]))
		if notFound(err) {
			return fmt.Errorf("%s %q does not exist", what, c.args[0])
		}
		return err
	}
}

func importDefinitions(c *call) error {
	path := ""
	if len(c.args) > 0 {
		path = c.args[0]
	}
	c.say("Importing definitions in JSON from %s ...", cmp.Or(path, "standard input"))
	return c.load(path)
}

// load reads standard input for the path "". Unlike RabbitMQ's, the import is over when it returns.
func (c *call) load(path string) error {
	in := c.in
	if path != "" {
		file, err := os.Open(path)
		if err != nil {
			return failure{exitData, err}
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	data, err := textfile.Read(in, jsonobject.MaxSize)
	if err == nil {
		_, err = jsonobject.Parse(data)
	}
	if err != nil {
		return failure{exitData, err}
	}
	return c.send(http.MethodPost, api("definitions"), data, nil)
}

func purgeQueue(c *call) error {
	c.say("Purging queue '%s' in vhost '%s' ...", c.args[0], c.flag("vhost"))
	err := c.delete(api("queues", c.flag("vhost"), c.args[0], "contents"))
	if notFound(err) {
		return fail(exitData, "queue '%s' was not found", c.args[0])
	}
	return err
}

func deleteQueue(c *call) error {
	c.say("Deleting queue '%s' on vhost '%s' ...", c.args[0], c.flag("vhost"))
	var q struct {
		Ready int `json:"messages_ready"`
	}
	path := api("queues", c.flag("vhost"), c.args[0])
	if err := c.get(path, &q); notFound(err) {
		return fail(exitUsage, "No such queue was found")
	}
	err := c.delete(path + "?if-empty=" + c.flag("if-empty") + "&if-unused=" + c.flag("if-unused"))
	if refused := new(refusal); errors.As(err, &refused) {
		return failure{exitUsage, err}
	} else if err == nil {
		c.print("Queue was successfully deleted with %d ready messages", q.Ready)
	}
	return err
}
