package management

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
)

// A route's path has {vhost} for a vhost that must exist, and * for any other name.
type route struct {
	method, path string
	action       action
}

var routes = []route{
	{"GET", "api/overview", overview},
	{"GET", "api/whoami", whoami},
	{"GET", "api/health/checks/alarms", checkAlarms},
	{"GET", "api/health/checks/local-alarms", checkAlarms},
	{"GET", "api/health/checks/ready-to-serve-clients", checkReady},
	{"GET", "api/health/checks/is-in-service", healthy},
	{"GET", "api/health/checks/virtual-hosts", healthy},
	{"GET", "api/aliveness-test/{vhost}", healthy},

	{"GET", "api/definitions", exportDefinitions},
	{"POST", "api/definitions", loadDefinitions},
	{"GET", "api/definitions/{vhost}", exportDefinitions},
	{"POST", "api/definitions/{vhost}", loadDefinitions},

	{"GET", "api/vhosts", listVHosts},
	{"GET", "api/vhosts/{vhost}", getVHost},
	{"PUT", "api/vhosts/*", putVHost},
	{"DELETE", "api/vhosts/{vhost}", deleteVHost},
	{"PUT", "api/users/*", putUser},
	{"PUT", "api/permissions/*/*", putPermission},

	{"GET", "api/queues", listQueues},
	{"GET", "api/queues/{vhost}", listQueues},
	{"GET", "api/queues/{vhost}/*", onQueue(getQueue)},
	{"PUT", "api/queues/{vhost}/*", putQueue},
	{"DELETE", "api/queues/{vhost}/*", onQueue(deleteQueue)},
	{"DELETE", "api/queues/{vhost}/*/contents", onQueue(purgeQueue)},
	{"GET", "api/queues/{vhost}/*/bindings", onQueue(queueBindings)},
	{"POST", "api/queues/{vhost}/*/get", getMessages},
	{"GET", "api/consumers", listConsumers},
	{"GET", "api/consumers/{vhost}", listConsumers},

	{"GET", "api/exchanges", listExchanges},
	{"GET", "api/exchanges/{vhost}", listExchanges},
	{"GET", "api/exchanges/{vhost}/*", onExchange(getExchange)},
	{"PUT", "api/exchanges/{vhost}/*", putExchange},
	{"DELETE", "api/exchanges/{vhost}/*", onExchange(deleteExchange)},
	{"GET", "api/exchanges/{vhost}/*/bindings/source", onExchange(bindingsFrom)},
	{"GET", "api/exchanges/{vhost}/*/bindings/destination", onExchange(bindingsTo)},
	{"POST", "api/exchanges/{vhost}/*/publish", publish},

	{"GET", "api/bindings", listBindings},
	{"GET", "api/bindings/{vhost}", listBindings},
	{"GET", "api/bindings/{vhost}/e/*/q/*", toQueue.list},
	{"POST", "api/bindings/{vhost}/e/*/q/*", toQueue.post},
	{"GET", "api/bindings/{vhost}/e/*/q/*/*", toQueue.get},
	{"DELETE", "api/bindings/{vhost}/e/*/q/*/*", toQueue.delete},
	{"GET", "api/bindings/{vhost}/e/*/e/*", toExchange.list},
	{"POST", "api/bindings/{vhost}/e/*/e/*", toExchange.post},
	{"GET", "api/bindings/{vhost}/e/*/e/*/*", toExchange.get},
	{"DELETE", "api/bindings/{vhost}/e/*/e/*/*", toExchange.delete},

	{"GET", "api/policies", userPolicies.list},
	{"GET", "api/policies/{vhost}", userPolicies.list},
	{"GET", "api/policies/{vhost}/*", userPolicies.get},
	{"PUT", "api/policies/{vhost}/*", userPolicies.put},
	{"DELETE", "api/policies/{vhost}/*", userPolicies.delete},
	{"GET", "api/operator-policies", operatorPolicies.list},
	{"GET", "api/operator-policies/{vhost}", operatorPolicies.list},
	{"GET", "api/operator-policies/{vhost}/*", operatorPolicies.get},
	{"PUT", "api/operator-policies/{vhost}/*", operatorPolicies.put},
	{"DELETE", "api/operator-policies/{vhost}/*", operatorPolicies.delete},

	{"GET", "api/connections", inVHost.list},
	{"GET", "api/vhosts/{vhost}/connections", inVHost.list},
	{"GET", "api/connections/*", getConnection},
	{"DELETE", "api/connections/*", closeConnection},
	{"GET", "api/connections/username/*", ofUser.list},
	{"DELETE", "api/connections/username/*", ofUser.close},

	{"GET", "sim/clock", readClock},
	{"POST", "sim/clock/advance", advance},
	{"POST", "sim/reset", reset},
	{"GET", "sim/clock/next", nextDeadline},
	{"POST", "sim/clock/next", advanceToNext},
	{"GET", "sim/warnings", listWarnings},
	{"GET", "sim/trace", listEvents},
	{"GET", "sim/losses", listLosses},
	{"GET", "sim/stories", listStories},

	{"POST", "sim/restart", raise(op.Restart{})},
	{"POST", "sim/faults/drop-connections", raise(op.DropConnections{})},
	{"POST", "sim/faults/refuse-connections", raise(op.RefuseConnections{On: true})},
	{"POST", "sim/faults/accept-connections", raise(op.RefuseConnections{})},
	{"POST", "sim/faults/block-publishers", raise(op.BlockPublishers{On: true})},
	{"POST", "sim/faults/unblock-publishers", raise(op.BlockPublishers{})},
	{"POST", "sim/faults/nack-next", nackNext},
	{"POST", "sim/faults", armFault},
	{"GET", "sim/faults", listFaults},
	{"DELETE", "sim/faults", clearFaults},
}

type matched struct {
	route
	vhost    string
	hasVHost bool
	names    []string
}

// match finds the request's route. A ServeMux will not do: it takes the vhost
// "%2F" for a closing slash, and redirects a queue named "..".
func match(r *http.Request, reply http.Header) (matched, error) {
	parts := strings.Split(strings.Trim(r.URL.EscapedPath(), "/"), "/")
	for i, part := range parts {
		parts[i], _ = url.PathUnescape(part) // an EscapedPath is always valid
	}
	var allowed []string
	for _, candidate := range routes {
		m, ok := candidate.fit(parts)
		switch {
		case !ok:
		case m.method == r.Method, m.method == http.MethodGet && r.Method == http.MethodHead:
			return m, nil
		default:
			allowed = append(allowed, m.method)
		}
	}
	if len(allowed) == 0 {
		return matched{}, notSimulated("rabbitsim does not serve %.200q; docs/serve.md lists its routes", r.URL.EscapedPath())
	}
	reply.Set("Allow", strings.Join(allowed, ", "))
	return matched{}, &refusal{http.StatusMethodNotAllowed, "method_not_allowed", "rabbitsim takes only " + reply.Get("Allow") + " here"}
}

func (candidate route) fit(parts []string) (matched, bool) {
	m := matched{route: candidate}
	if strings.Count(candidate.path, "/")+1 != len(parts) {
		return m, false
	}
	for i, want := range strings.Split(candidate.path, "/") {
		switch want {
		case "{vhost}":
			m.vhost, m.hasVHost = parts[i], true
		case "*":
			m.names = append(m.names, parts[i])
		case parts[i]:
		default:
			return m, false
		}
	}
	return m, true
}
