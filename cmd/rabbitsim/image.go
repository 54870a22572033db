package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/config/conf"
	"github.com/rabbitsim/rabbitsim/internal/ctl"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
)

// The variables that move the AMQP port of rabbitmq-server.
const (
	portVariable    = "RABBITMQ_NODE_PORT"
	addressVariable = "RABBITMQ_NODE_IP_ADDRESS"
)

const serverName = "rabbitmq-server"

// imageCommands are the programs of RabbitMQ's image. The binary is each of them under a link of that name.
func imageCommands() []*cobra.Command {
	server := newServeCommand(true)
	server.Use, server.Short, server.Hidden = serverName, "Serve as RabbitMQ's image does", true
	server.Long = `Serve as RabbitMQ's image does: follow /etc/rabbitmq, listen on every address, and ask for credentials.`
	server.Example = ""
	server.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if strings.Contains(err.Error(), "-detached") {
			return errors.New("-detached is not simulated: start rabbitmq-server with &, and wait with rabbitmqctl await_startup")
		}
		return err
	})
	all := withPluginsFlag(server)
	for _, tool := range ctl.Tools {
		all = append(all, &cobra.Command{
			Use: tool, Hidden: true, DisableFlagParsing: true,
			PersistentPreRun: func(*cobra.Command, []string) {}, // they have no profile
			RunE: func(cmd *cobra.Command, args []string) error {
				return exitStatus(ctl.Run(cmd.Context(), tool, args, cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()))
			},
		})
	}
	return all
}

// commandLine returns the root command's arguments for those of the process.
func commandLine(process []string) []string {
	name := strings.TrimSuffix(filepath.Base(process[0]), ".exe")
	if name == serverName || slices.Contains(ctl.Tools, name) {
		return slices.Concat([]string{name}, process[1:])
	}
	return process[1:]
}

// retiredVariables are those that RabbitMQ's image has refused since 3.9.
var retiredVariables = regexp.MustCompile(
	`^RABBITMQ_(DEFAULT_(USER|PASS)_FILE|(MANAGEMENT_)?SSL_((CACERT|CERT|KEY)FILE|DEPTH|FAIL_IF_NO_PEER_CERT|VERIFY)|VM_MEMORY_HIGH_WATERMARK)=.`)

func refuseRetiredVariables() (err error) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); retiredVariables.MatchString(setting) {
			err = errors.Join(err, fmt.Errorf("%s is set, and RabbitMQ's image no longer starts with it: use rabbitmq.conf", name))
		}
	}
	return err
}

// imageListeners returns where a node with the configuration and this environment listens.
func imageListeners(c *conf.Config) conf.Listeners {
	amqp := net.JoinHostPort(os.Getenv(addressVariable), cmp.Or(os.Getenv(portVariable), "5672"))
	return c.TakeListeners(conf.Listeners{AMQP: []string{amqp}, AMQPS: []string{":5671"}, HTTP: []string{":15672"}})
}

// logStart prints the lines of RabbitMQ's log that Testcontainers and pytest-celery wait for.
func (f *serveFlags) logStart(cmd *cobra.Command, ports []*port, plugins int) {
	lines := []string{
		fmt.Sprintf("rabbitsim %s, simulating RabbitMQ %s", version(), profile.All[profileOf(cmd)].Version),
		"config file(s) : " + cmp.Or(printableLines(strings.Join(f.configs, ", ")), "(none)"),
	}
	for _, p := range ports {
		address := *p.Addr().(*net.TCPAddr)
		if address.IP.IsUnspecified() {
			address.IP = net.IPv6unspecified
		}
		kind := map[string]string{"amqp": "TCP", "amqps": "TLS (SSL)", "http": "HTTP"}[p.scheme]
		lines = append(lines, fmt.Sprintf("started %s listener on %s", kind, &address))
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s\nServer startup complete; %d plugins started.\n", strings.Join(lines, "\n"), len(conf.BuiltInPlugins)+plugins)
}
