package ctl

import (
	"bufio"
	"cmp"
	"errors"
	"net/url"
	"strings"
)

var userCommands = map[string]command{
	"add_user":              {args: "USER [PASSWORD]", run: addUser},
	"change_password":       {args: "USER [PASSWORD]", run: changePassword},
	"authenticate_user":     {args: "USER [PASSWORD]", run: authenticate},
	"delete_user":           {args: "USER", run: deleteUser},
	"set_user_tags":         {args: "USER [TAG...]", run: setTags},
	"set_permissions":       {args: "USER CONFIGURE WRITE READ", run: setPermissions},
	"set_topic_permissions": {args: "USER EXCHANGE WRITE READ", run: setTopicPermissions},
	"clear_permissions":     {args: "USER", run: clearPermissions},
}

// user returns the one that the first argument names.
func (c *call) user() (u object, err error) {
	if err = c.get(api("users", c.args[0]), &u); notFound(err) {
		err = fail(exitNoUser, "User %q does not exist", c.args[0])
	}
	return u, err
}

// password is the second argument, or else a line of standard input.
func (c *call) password() (string, error) {
	if len(c.args) > 1 {
		return c.args[1], nil
	}
	if lines := bufio.NewScanner(c.in); lines.Scan() {
		return strings.TrimSpace(lines.Text()), nil
	}
	return "", fail(exitData, "Password is not provided via argument or stdin")
}

func addUser(c *call) error {
	c.say("Adding user %q ...", c.args[0])
	password, err := c.password()
	if err != nil {
		return err
	}
	if err := c.get(api("users", c.args[0]), nil); !notFound(err) {
		return cmp.Or(err, fail(exitSoftware, "User %q already exists", c.args[0]))
	}
	if err = c.put(api("users", c.args[0]), object{"password": password, "tags": ""}); err == nil {
		c.say("Done. Don't forget to grant the user permissions to some virtual hosts!")
	}
	return err
}

func changePassword(c *call) error {
	c.say("Changing password for user %q ...", c.args[0])
	password, err := c.password()
	u, errUser := c.user()
	if err = cmp.Or(err, errUser); err != nil {
		return err
	}
	return c.put(api("users", c.args[0]), object{"password": password, "tags": u["tags"]})
}

func authenticate(c *call) error {
	c.say("Authenticating user %q ...", c.args[0])
	password, err := c.password()
	if err != nil {
		return err
	}
	c.login = url.UserPassword(c.args[0], password)
	// With an "s", the password is right and the user only lacks a tag.
	if refused := new(refusal); errors.As(c.get(api("whoami"), nil), &refused) && refused.Name != "not_authorised" {
		return fail(exitData, "failed to authenticate user %q", c.args[0])
	}
	c.print("Success")
	return nil
}

func deleteUser(c *call) error {
	c.say("Deleting user %q ...", c.args[0])
	return ifThere(c.delete(api("users", c.args[0])))
}

// ifThere is for what RabbitMQ removes without asking whether it exists.
func ifThere(err error) error {
	if notFound(err) {
		return nil
	}
	return err
}

func setTags(c *call) error {
	c.say("Setting tags for user %q to [%s] ...", c.args[0], strings.Join(c.args[1:], ", "))
	u, err := c.user()
	if err != nil {
		return err
	}
	u["tags"] = c.args[1:]
	return c.put(api("users", c.args[0]), u)
}

// permissionPath checks that the user and the vhost exist.
func (c *call) permissionPath(route string) (string, error) {
	_, err := c.user()
	return api(route, c.flag("vhost"), c.args[0]), cmp.Or(err, c.needVHost(exitUnavailable))
}

func setPermissions(c *call) error {
	c.say("Setting permissions for user %q in vhost %q ...", c.args[0], c.flag("vhost"))
	path, err := c.permissionPath("permissions")
	if err != nil {
		return err
	}
	return c.put(path, object{"configure": c.args[1], "write": c.args[2], "read": c.args[3]})
}

func setTopicPermissions(c *call) error {
	c.say("Setting topic permissions on %q for user %q in vhost %q ...", c.args[1], c.args[0], c.flag("vhost"))
	path, err := c.permissionPath("topic-permissions")
	if err != nil {
		return err
	}
	return c.put(path, object{"exchange": c.args[1], "write": c.args[2], "read": c.args[3]})
}

func clearPermissions(c *call) error {
	c.say("Clearing permissions for user %q in vhost %q ...", c.args[0], c.flag("vhost"))
	path, err := c.permissionPath("permissions")
	if err != nil {
		return err
	}
	return ifThere(c.delete(path))
}
