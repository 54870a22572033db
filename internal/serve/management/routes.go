package management

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
)

// A route's path has {vhost} for a vhost that must exist and that the user may enter,
// {any vhost} for one that need only exist, and * for any other name.
type route struct {
	method, path string
	action       action
}

// guarded has the routes by the tag that their user needs.
var guarded = []struct {
	tag    string
	routes []route
}{
	{"", openRoutes}, {access.Management, managementRoutes}, {access.Monitoring, monitoringRoutes},
	{access.Policymaker, policymakerRoutes}, {access.Administrator, administratorRoutes},
}

// openRoutes need no credentials, so that a probe can ask them.
var openRoutes = []route{
	{"GET", "api/version", getVersion},
	{"GET", "api/health/checks/is-in-service", healthy},
	{"GET", "api/health/checks/ready-to-serve-clients", checkReady},
	{"GET", "api/health/checks/below-node-connection-limit", healthy},
	{"GET", "api/health/checks/reached-target-cluster-size", healthy},
}

var managementRoutes = []route{
	{"GET", "api/overview", overview},
	{"GET", "api/whoami", whoami},
	{"GET", "api/cluster-name", getClusterName},
	{"GET", "api/feature-flags", listFeatureFlags},
	{"GET", "api/deprecated-features", listDeprecatedFeatures},
	{"GET", "api/deprecated-features/used", listUsedDeprecatedFeatures},

	{"GET", "api/health/checks/alarms", checkAlarms},
	{"GET", "api/health/checks/local-alarms", checkAlarms},
	{"GET", "api/health/checks/port-listener/*", checkPort},
	{"GET", "api/health/checks/protocol-listener/*", checkProtocols},
	{"GET", "api/health/checks/certificate-expiration/*/*", checkCertificates},
	{"GET", "api/health/checks/node-is-quorum-critical", singleNode},
	{"GET", "api/health/checks/node-is-mirror-sync-critical", singleNode},
	{"GET", "api/health/checks/virtual-hosts", healthy},
	{"GET", "api/health/checks/metadata-store/initialized", healthy},
	{"GET", "api/health/checks/metadata-store/initialized/with-data", healthy},
	{"GET", "api/health/checks/quorum-queues-without-elected-leaders/all-vhosts", healthy},
	{"GET", "api/health/checks/quorum-queues-without-elected-leaders/all-vhosts/pattern/*", healthy},
	{"GET", "api/health/checks/quorum-queues-without-elected-leaders/vhost/{vhost}", healthy},
	{"GET", "api/health/checks/quorum-queues-without-elected-leaders/vhost/{vhost}/pattern/*", healthy},
	{"GET", "api/healthchecks/node", healthy},
	{"GET", "api/aliveness-test/{vhost}", healthy},

	{"GET", "api/vhosts", listVHosts},
	{"GET", "api/vhost-limits", listVHostLimits},
	{"GET", "api/vhost-limits/{any vhost}", listVHostLimits},
	{"GET", "api/user-limits", listUserLimits},
	{"GET", "api/user-limits/*", onUser(getUserLimits)},

	{"GET", "api/queues", listQueues},
	{"GET", "api/queues/detailed", listQueues},
	{"GET", "api/queues/{vhost}", listQueues},
	{"GET", "api/queues/{vhost}/*", onQueue(getQueue)},
	{"PUT", "api/queues/{vhost}/*", putQueue},
	{"DELETE", "api/queues/{vhost}/*", onQueue(deleteQueue)},
	{"DELETE", "api/queues/{vhost}/*/contents", onQueue(purgeQueue)},
	{"GET", "api/queues/{vhost}/*/bindings", onQueue(queueBindings)},
	{"POST", "api/queues/{vhost}/*/get", getMessages},
	{"GET", "api/consumers", listConsumers},
	{"GET", "api/consumers/{any vhost}", listConsumers},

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
	{"GET", "api/operator-policies", operatorPolicies.list},
	{"GET", "api/operator-policies/{vhost}", operatorPolicies.list},

	{"GET", "api/connections", inVHost.list},
	{"GET", "api/vhosts/{vhost}/connections", inVHost.list},
	{"GET", "api/connections/*", onConnection(getConnection)},
	{"DELETE", "api/connections/*", onConnection(closeConnection)},
	{"GET", "api/connections/username/*", listOfUser},
	{"DELETE", "api/connections/username/*", closeOfUser},
	{"GET", "api/connections/*/channels", onConnection(connectionChannels)},
	{"GET", "api/channels", inVHost.channels},
	{"GET", "api/vhosts/{vhost}/channels", inVHost.channels},
	{"GET", "api/channels/*", getChannel},
}

var monitoringRoutes = []route{
	{"GET", "api/nodes", listNodes},
	{"GET", "api/nodes/*", getNode},
}

var policymakerRoutes = []route{
	{"GET", "api/policies/{vhost}/*", userPolicies.get},
	{"PUT", "api/policies/{vhost}/*", userPolicies.put},
	{"DELETE", "api/policies/{vhost}/*", userPolicies.delete},
	{"GET", "api/parameters", listParameters},
	{"GET", "api/global-parameters", listGlobalParameters},
	{"GET", "api/global-parameters/*", getGlobalParameter},
	{"PUT", "api/global-parameters/*", putGlobalParameter},
	{"DELETE", "api/global-parameters/*", deleteGlobalParameter},
}

var administratorRoutes = []route{
	{"PUT", "api/cluster-name", putClusterName},
	{"PUT", "api/feature-flags/*/enable", enableFeatureFlag},

	{"GET", "api/definitions", exportDefinitions},
	{"POST", "api/definitions", loadDefinitions},
	{"GET", "api/definitions/{vhost}", exportDefinitions},
	{"POST", "api/definitions/{vhost}", loadDefinitions},

	{"GET", "api/vhosts/{vhost}", getVHost},
	{"PUT", "api/vhosts/*", putVHost},
	{"DELETE", "api/vhosts/{vhost}", deleteVHost},
	{"PUT", "api/vhost-limits/{vhost}/*", putVHostLimit},
	{"DELETE", "api/vhost-limits/{vhost}/*", deleteVHostLimit},

	{"GET", "api/operator-policies/{vhost}/*", operatorPolicies.get},
	{"PUT", "api/operator-policies/{vhost}/*", operatorPolicies.put},
	{"DELETE", "api/operator-policies/{vhost}/*", operatorPolicies.delete},

	{"GET", "api/users", listUsers},
	{"GET", "api/users/without-permissions", listUsersWithoutPermissions},
	{"POST", "api/users/bulk-delete", deleteUsers},
	{"GET", "api/users/*", onUser(getUser)},
	{"PUT", "api/users/*", putUser},
	{"DELETE", "api/users/*", onUser(deleteUser)},
	{"PUT", "api/user-limits/*/*", putUserLimit},
	{"DELETE", "api/user-limits/*/*", onUser(deleteUserLimit)},
	{"GET", "api/auth/hash_password/*", hashPassword},

	{"GET", "api/permissions", permissions.list},
	{"GET", "api/vhosts/{vhost}/permissions", permissions.list},
	{"GET", "api/users/*/permissions", onUser(permissions.ofUser)},
	{"GET", "api/permissions/{vhost}/*", permissions.get},
	{"PUT", "api/permissions/*/*", permissions.put},
	{"DELETE", "api/permissions/{vhost}/*", permissions.delete},
	{"GET", "api/topic-permissions", topicPermissions.list},
	{"GET", "api/vhosts/{vhost}/topic-permissions", topicPermissions.list},
	{"GET", "api/users/*/topic-permissions", onUser(topicPermissions.ofUser)},
	{"GET", "api/topic-permissions/{vhost}/*", topicPermissions.get},
	{"PUT", "api/topic-permissions/*/*", topicPermissions.put},
	{"DELETE", "api/topic-permissions/{vhost}/*", topicPermissions.delete},
	{"GET", "api/topic-permissions/{vhost}/*/*", topicPermissions.get},
	{"DELETE", "api/topic-permissions/{vhost}/*/*", topicPermissions.delete},

	{"GET", "", livePage},
	{"GET", "sim/picture", livePicture},
	{"GET", "sim/clock", readClock},
	{"POST", "sim/clock/advance", advance},
	{"POST", "sim/reset", reset},
	{"GET", "sim/clock/next", nextDeadline},
	{"POST", "sim/clock/next", advanceToNext},
	{"GET", "sim/plugins", listPlugins},
	{"PUT", "sim/plugins/*", enablePlugin},
	{"GET", "sim/warnings", listWarnings},
	{"GET", "sim/trace", listEvents},
	{"GET", "sim/losses", listLosses},
	{"GET", "sim/stories", listStories},
	{"GET", "sim/queues/{any vhost}/*", peek},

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
	{"POST", "sim/effects", recordEffect},
	{"POST", "sim/idle", awaitIdle},
}

type matched struct {
	route
	vhost                 string
	hasVHost, entersVHost bool
	tag                   string
	names                 []string
}

// match finds the request's route. A ServeMux will not do: it takes the vhost
// "%2F" for a closing slash, and redirects a queue named "..".
func match(r *http.Request, reply http.Header) (matched, error) {
	parts := strings.Split(strings.Trim(r.URL.EscapedPath(), "/"), "/")
	for i, part := range parts {
		parts[i], _ = url.PathUnescape(part) // an EscapedPath is always valid
	}
	var allowed []string
	for _, group := range guarded {
		for _, candidate := range group.routes {
			m, ok := candidate.fit(parts)
			switch {
			case !ok:
			case m.method == r.Method, m.method == http.MethodGet && r.Method == http.MethodHead:
				m.tag = group.tag
				return m, nil
			case !slices.Contains(allowed, m.method):
				allowed = append(allowed, m.method)
			}
		}
	}
	if len(allowed) == 0 {
		return matched{}, notSimulated("rabbitsim does not serve %.200q; docs/reference/http.md lists its routes", r.URL.EscapedPath())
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
		case "{vhost}", "{any vhost}":
			m.vhost, m.hasVHost, m.entersVHost = parts[i], true, want == "{vhost}"
		case "*":
			m.names = append(m.names, parts[i])
		case parts[i]:
		default:
			return m, false
		}
	}
	return m, true
}
