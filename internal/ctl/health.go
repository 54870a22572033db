package ctl

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// probes are those that rabbitmqctl and rabbitmq-diagnostics share.
var probes = map[string]command{
	"ping":              {run: reports("Will ping NODE.", "Ping succeeded")},
	"status":            {run: status},
	"node_health_check": {run: reports("This command is DEPRECATED and is a no-op.", "")},
}

const running = "RabbitMQ on node NODE is fully booted and running"

var checks = map[string]command{
	"check_running":           {run: reports("Checking if RabbitMQ is running on node NODE ...", running)},
	"is_running":              {run: reports("Asking node NODE for its status ...", running)},
	"check_virtual_hosts":     {run: reportsUnlessSilent("Checking if all vhosts are running on node NODE ...", "Node NODE reported all vhosts as running")},
	"check_local_alarms":      {run: checkAlarms("no local alarms")},
	"check_alarms":            {run: checkAlarms("no alarms, local or clusterwide")},
	"check_port_connectivity": {run: checkConnectivity},
	"check_port_listener":     {args: "PORT", run: checkListener("port", "port-listener")},
	"check_protocol_listener": {args: "PROTOCOL", run: checkListener("protocol", "protocol-listener")},
	"listeners":               {run: listListeners},
	"server_version":          {run: serverVersion},
}

var waits = map[string]command{
	"await_startup":      {run: awaitStartup, offline: true},
	"await_online_nodes": {args: "COUNT", run: awaitNodes, offline: true},
	"wait":               {args: "[PID-FILE]", run: wait, offline: true},
}

// reports is for what holds once the broker has answered at all.
func reports(banner, result string) func(*call) error {
	return func(c *call) error {
		c.say("%s", strings.ReplaceAll(banner, "NODE", c.node))
		if result != "" {
			c.print("%s", strings.ReplaceAll(result, "NODE", c.node))
		}
		return nil
	}
}

func reportsUnlessSilent(banner, result string) func(*call) error {
	return func(c *call) error {
		if c.on("silent") {
			return nil
		}
		return reports(banner, result)(c)
	}
}

func checkAlarms(none string) func(*call) error {
	return func(c *call) error {
		if err := c.get(api("health/checks/alarms"), nil); err != nil {
			return fmt.Errorf("node %s reported: %w", c.node, err)
		}
		return reportsUnlessSilent("Asking node NODE to report any local resource alarms ...", "Node NODE reported "+none)(c)
	}
}

func checkListener(what, route string) func(*call) error {
	return func(c *call) error {
		if err := c.get(api("health/checks", route, c.args[0]), nil); err != nil {
			return fmt.Errorf("%s %s on node %s: %w", what, c.args[0], c.node, err)
		}
		c.print("A listener for %s %s is running on node %s.", what, c.args[0], c.node)
		return nil
	}
}

type listener struct {
	Protocol string
	Port     uint16
	IP       netip.Addr `json:"ip_address"`
}

var purposes = map[string]string{"amqp": "AMQP 0-9-1", "amqp/ssl": "AMQP 0-9-1 over TLS", "http": "HTTP API"}

func (l listener) String() string {
	address := l.IP.String()
	if l.IP.Is6() {
		address = "[" + address + "]"
	}
	return fmt.Sprintf("Interface: %s, port: %d, protocol: %s, purpose: %s", address, l.Port, l.Protocol, purposes[l.Protocol])
}

type overview struct {
	Version   string `json:"rabbitmq_version"`
	Listeners []listener
	Totals    struct{ Connections, Queues int } `json:"object_totals"`
}

func (c *call) overview() (o overview, err error) {
	err = c.get(api("overview"), &o)
	return o, err
}

func serverVersion(c *call) error {
	o, err := c.overview()
	if err == nil {
		c.print("%s", o.Version)
	}
	return err
}

func listListeners(c *call) error {
	c.say("Asking node %s to report its protocol listeners ...", c.node)
	o, err := c.overview()
	for _, l := range o.Listeners {
		c.print("%v", l)
	}
	return err
}

func checkConnectivity(c *call) error {
	c.say("Testing TCP connections to all active listeners on node %s using hostname resolution ...", c.node)
	o, err := c.overview()
	if err != nil {
		return err
	}
	slices.SortFunc(o.Listeners, func(a, b listener) int { return cmp.Compare(a.Port, b.Port) })
	var ports []string
	for _, l := range o.Listeners {
		host, port := c.base.Hostname(), strconv.Itoa(int(l.Port))
		if !l.IP.IsUnspecified() {
			host = l.IP.String()
		} else if host == "localhost" { // which an image's own files may not name
			host = "127.0.0.1"
		}
		conn, err := net.DialTimeout("tcp", net.JoinHostPort(host, port), 30*time.Second)
		if err != nil {
			return fmt.Errorf("connection to port %s (%s) on node %s failed: %w", port, l.Protocol, c.node, err)
		}
		_ = conn.Close()
		ports = append(ports, port)
	}
	c.print("Successfully connected to ports %s on node %s (using node hostname resolution)", strings.Join(ports, ", "), c.node)
	return nil
}

// status has those of RabbitMQ's sections that a simulator can fill.
func status(c *call) error {
	c.say("Status of node %s ...", c.node)
	var (
		nodes []struct {
			Uptime int64
			Alarm  bool `json:"mem_alarm"`
		}
		vhosts []struct{}
	)
	o, err := c.overview()
	plugins, errPlugins := c.plugins()
	if err := cmp.Or(err, errPlugins, c.get(api("nodes"), &nodes), c.get(api("vhosts"), &vhosts)); err != nil {
		return err
	}
	c.print("Runtime\n\nUptime (seconds): %d\nIs under maintenance?: false\nRabbitMQ version: %s\nNode name: %s", nodes[0].Uptime/1000, o.Version, c.node)
	c.print("\nPlugins\n\nEnabled plugins:\n\n * %s\n\nAlarms\n", strings.Join(plugins, "\n * "))
	if nodes[0].Alarm {
		c.print("Memory alarm on node %s", c.node)
	} else {
		c.print("(none)")
	}
	c.print("\nTotals\n\nConnection count: %d\nQueue count: %d\nVirtual host count: %d\n\nListeners\n", o.Totals.Connections, o.Totals.Queues, len(vhosts))
	for _, l := range o.Listeners {
		c.print("%v", l)
	}
	return nil
}

// await tries to reach the broker for so long.
func (c *call) await(patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := c.reach(); err == nil || time.Now().After(deadline) || c.ctx.Err() != nil {
			return err
		}
	}
}

func (c *call) timeout(fallback time.Duration) time.Duration {
	seconds, _ := c.flags.GetUint("timeout")
	return cmp.Or(time.Duration(min(seconds, 1<<20))*time.Second, fallback)
}

// awaitStartup fails if no node runs, as RabbitMQ's does. That takes a second or two to start, though,
// by which time a server that a script has started just before can be reached.
func awaitStartup(c *call) error {
	const startOfErlang = 2 * time.Second
	return c.await(min(c.timeout(startOfErlang), startOfErlang))
}

func awaitNodes(c *call) error {
	if c.args[0] != "1" {
		return fail(exitUsage, "rabbitsim is a single node, and cannot wait for %.20s", c.args[0])
	}
	return awaitStartup(c)
}

// wait needs no file: the broker answers only once it has started.
func wait(c *call) error {
	if err := c.await(c.timeout(10 * time.Second)); err != nil {
		return fail(exitTimeout, "operation wait timed out: %w", err)
	}
	c.say("Applications 'rabbit_and_plugins' are running on node '%s'", c.node)
	return nil
}
