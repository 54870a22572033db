// Package ctl answers as rabbitmqctl, rabbitmq-diagnostics, rabbitmq-plugins and rabbitmqadmin, for
// what health checks and set-up scripts ask of them. It works through the simulator's HTTP API.
package ctl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// Tools are the names that [Run] answers to.
var Tools = []string{"rabbitmqctl", "rabbitmq-diagnostics", "rabbitmq-plugins", admin}

// RabbitMQ's exit statuses, which are those of sysexits.h.
const (
	exitUsage       = 64
	exitData        = 65
	exitNoUser      = 67
	exitUnavailable = 69
	exitSoftware    = 70
	exitTimeout     = 75
)

// A failure is an error with an exit status. Any other error's is exitUnavailable.
type failure struct {
	status int
	error
}

func fail(status int, format string, args ...any) error {
	return failure{status, fmt.Errorf(format, args...)}
}

// A command is one of a tool's.
type command struct {
	// args names the arguments. One in brackets may be left out, and one with dots repeated.
	args string
	// flags are those that it takes beside the common ones.
	flags string
	run   func(*call) error
	// offline commands find the broker themselves, if they need it.
	offline bool
}

func commandsOf(tool string) map[string]command {
	all := map[string]command{}
	for _, group := range map[string][]map[string]command{
		"rabbitmqctl":          {probes, waits, listings, userCommands, topologyCommands},
		"rabbitmq-diagnostics": {probes, checks, listings},
		"rabbitmq-plugins":     {pluginCommands},
	}[tool] {
		maps.Copy(all, group)
	}
	return all
}

// A call is one run of a tool.
type call struct {
	*client
	in    io.Reader
	out   io.Writer
	flags *pflag.FlagSet
	args  []string
}

// Run runs a tool's command line, and returns its exit status.
func Run(ctx context.Context, tool string, args []string, in io.Reader, out, errOut io.Writer) int {
	c := &call{client: &client{ctx: ctx}, in: in, out: out, flags: pflag.NewFlagSet(tool, pflag.ContinueOnError)}
	c.flags.SetOutput(io.Discard)
	run := c.runCommand
	if tool == admin {
		run = c.runAdmin
	}
	err := run(tool, args)
	if err == nil {
		return 0
	}
	fmt.Fprintf(errOut, "Error:\n%s\n", field.Printable(err.Error()))
	status := failure{status: exitUnavailable}
	if errors.As(err, &status); tool == admin {
		return 1
	}
	return status.status
}

const commonFlags = "node timeout quiet silent longnames vhost help"

func (c *call) parse(args []string) error {
	f := c.flags
	f.StringP("node", "n", "", "")
	f.UintP("timeout", "t", 0, "")
	f.StringP("vhost", "p", "/", "")
	f.Int("priority", 0, "")
	for _, name := range []string{"formatter", "apply-to", "description", "tags", "default-queue-type"} {
		f.String(name, "", "")
	}
	for name, short := range map[string]string{
		"quiet": "q", "silent": "s", "longnames": "l", "help": "h", "no-table-headers": "", "offline": "", "online": "",
		"minimal": "m", "enabled": "E", "implicitly-enabled": "e", "if-empty": "", "if-unused": "",
	} {
		f.BoolP(name, short, false, "")
	}
	if err := f.Parse(args); err != nil {
		return fail(exitUsage, "%w, or one that rabbitsim does not simulate", err)
	}
	return nil
}

func (c *call) runCommand(tool string, args []string) (err error) {
	if err := c.parse(args); err != nil {
		return err
	}
	all, name := commandsOf(tool), c.flags.Arg(0)
	names := slices.Sorted(maps.Keys(all))
	if name == "help" || c.on("help") {
		c.print("This is rabbitsim's %s. It has these commands:", tool)
		for _, name := range names {
			c.print("%s", strings.TrimRight("  "+name+" "+all[name].args, " "))
		}
		return nil
	}
	cmd, known := all[name]
	if !known {
		return fail(exitUsage, "Command '%.60s' not found. rabbitsim's %s has only: %s", name, tool, strings.Join(names, ", "))
	}
	c.args = c.flags.Args()[1:]
	if most := len(strings.Fields(cmd.args)); len(c.args) < most-strings.Count(cmd.args, "[") || len(c.args) > most && !strings.Contains(cmd.args, "...") {
		err = fail(exitUsage, "wrong number of arguments. Usage: %s %s %s", tool, name, cmd.args)
	}
	c.flags.Visit(func(f *pflag.Flag) {
		if !slices.Contains(strings.Fields(commonFlags+" "+cmd.flags), f.Name) {
			err = fail(exitUsage, "rabbitsim's %s does not take --%s", name, f.Name)
		}
	})
	if err == nil {
		err = c.aim(c.flag("node"))
	}
	if err == nil && !cmd.offline {
		err = c.reach()
	}
	if err != nil {
		return err
	}
	return cmd.run(c)
}

func (c *call) flag(name string) string { return c.flags.Lookup(name).Value.String() }

func (c *call) on(name string) bool { return c.flag(name) == "true" }

func (c *call) quiet() bool { return c.on("quiet") || c.on("silent") }

func (c *call) print(format string, args ...any) { fmt.Fprintf(c.out, format+"\n", args...) }

// say prints what -q leaves out.
func (c *call) say(format string, args ...any) {
	if !c.quiet() {
		fmt.Fprintln(c.out, field.Printable(fmt.Sprintf(format, args...)))
	}
}
