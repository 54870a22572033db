package management

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// A failedCheck is the body of a health check's 503, but for its status.
type failedCheck fields

// healthy is the check of what cannot fail on one node that keeps nothing on disk.
func healthy(*request) (any, error) { return fields{"status": "ok"}, nil }

func singleNode(*request) (any, error) {
	return fields{"status": "ok", "reason": "single node cluster"}, nil
}

func checkAlarms(r *request) (any, error) {
	if r.e.Blocked() {
		return failedCheck{"reason": "There are alarms in effect in the cluster", "alarms": []fields{{"node": nodeName, "resource": "memory"}}}, nil
	}
	return healthy(r)
}

func checkReady(r *request) (any, error) {
	if r.e.Refusing() {
		return failedCheck{"reason": engine.ErrRefused.Error()}, nil
	}
	return healthy(r)
}

func checkPort(r *request) (any, error) {
	port, err := strconv.Atoi(r.names[0])
	if err != nil {
		return nil, errors.New("Invalid port") //nolint:staticcheck // RabbitMQ's text
	}
	ports := []int{}
	for _, l := range r.Listeners.snapshot() {
		ports = append(ports, l.Addr.Port)
	}
	if !slices.Contains(ports, port) {
		return failedCheck{"reason": "No active listener", "missing": port, "ports": ports}, nil
	}
	return fields{"status": "ok", "port": port}, nil
}

var protocolNames = map[string]string{
	"amqp091": "amqp", "amqp0.9.1": "amqp", "amqp0-9-1": "amqp", "amqp0_9_1": "amqp", "amqps": "amqp/ssl", "management": "http",
}

func checkProtocols(r *request) (any, error) {
	active := []string{}
	for _, l := range r.Listeners.snapshot() {
		active = append(active, l.Protocol)
	}
	slices.Sort(active)
	active = slices.Compact(active)
	one, wanted := r.e.Profile().Management.ChecksOneProtocol, []string{r.names[0]}
	if !one {
		wanted = strings.Split(r.names[0], ",")
	}
	var absent []string
	for i, name := range wanted {
		name = strings.ToLower(name)
		if wanted[i] = cmp.Or(protocolNames[name], name); !slices.Contains(active, wanted[i]) {
			absent = append(absent, wanted[i])
		}
	}
	switch {
	case one && absent == nil:
		return fields{"status": "ok", "protocol": wanted[0]}, nil
	case one:
		return failedCheck{"reason": "No active listener", "missing": absent[0], "protocols": active}, nil
	case absent == nil:
		return fields{"status": "ok", "protocols": active}, nil
	}
	return failedCheck{"reason": "No active listener", "missing": absent, "protocols": active}, nil
}

var daysIn = map[string]int{"days": 1, "weeks": 7, "months": 30, "years": 365}

// checkCertificates goes by the time of day, as clients do when they check one.
func checkCertificates(r *request) (any, error) {
	n, err := strconv.ParseUint(r.names[0], 10, 16)
	days, known := daysIn[strings.ToLower(r.names[1])]
	switch {
	case err != nil:
		return nil, errors.New("Invalid expiration value.") //nolint:staticcheck,revive // RabbitMQ's text
	case !known:
		return nil, errors.New("Time unit not recognised. Supported units: days, weeks, months, years.") //nolint:staticcheck,revive // RabbitMQ's text
	}
	limit := time.Now().AddDate(0, 0, int(n)*days)
	expiring := slices.DeleteFunc(r.Listeners.snapshot(), func(l *Listener) bool { return l.Expires.IsZero() || l.Expires.After(limit) })
	if len(expiring) > 0 {
		return failedCheck{"reason": "Certificates expiring", "expired": describeAll(expiring, describeListener)}, nil
	}
	return healthy(r)
}
