package profile

import "slices"

// Management is what differs between the profiles' management APIs.
type Management struct {
	// RequiredFlags and StableFlags are the feature flags that are enabled, and ExperimentalFlags those that are not.
	RequiredFlags, StableFlags, ExperimentalFlags []string
	// Permitted, Denied and Removed are the deprecated features in each phase.
	Permitted, Denied, Removed []string
	// Lacks has the beginnings of the paths that other versions serve.
	Lacks []string
	// ChecksOneProtocol has the health check protocol-listener take one name, and not a list.
	ChecksOneProtocol bool
	// HidesDeliveryLimit leaves delivery_limit out of a quorum queue's fields.
	HidesDeliveryLimit bool
	// NoClusterTags leaves cluster_tags out of the global parameters.
	NoClusterTags bool
}

var (
	flagsRequiredIn3 = []string{
		"classic_mirrored_queue_version", "classic_queue_type_delivery_support", "direct_exchange_routing_v2", "drop_unroutable_metric",
		"empty_basic_get_metric", "feature_flags_v2", "implicit_default_bindings", "listener_records_in_ets", "maintenance_mode_status",
		"quorum_queue", "stream_queue", "stream_single_active_consumer", "tracking_records_in_ets", "user_limits", "virtual_host_metadata",
	}
	flagsRequiredIn4 = []string{"message_containers", "restart_streams", "stream_filtering", "stream_sac_coordinator_unblock_group", "stream_update_config_command"}
	flagsStableIn3   = []string{"detailed_queues_endpoint", "message_containers_deaths_v2", "quorum_queue_non_voters"}
)

var management313 = Management{
	RequiredFlags: flagsRequiredIn3, StableFlags: slices.Concat(flagsRequiredIn4, flagsStableIn3), ExperimentalFlags: []string{"khepri_db"},
	Permitted: []string{"classic_queue_mirroring", "global_qos", "management_metrics_collection", "ram_node_type", "transient_nonexcl_queues"},
	Lacks: []string{
		"api/version", "api/health/checks/is-in-service", "api/health/checks/ready-to-serve-clients", "api/health/checks/below-node-connection-limit",
		"api/health/checks/metadata-store", "api/health/checks/quorum-queues-without-elected-leaders", "api/health/checks/reached-target-cluster-size",
	},
	ChecksOneProtocol: true, HidesDeliveryLimit: true, NoClusterTags: true,
}

var management41 = Management{
	RequiredFlags:     slices.Concat(flagsRequiredIn3, flagsRequiredIn4),
	StableFlags:       slices.Concat(flagsStableIn3, []string{"rabbit_exchange_type_local_random", "rabbitmq_4.0.0", "rabbitmq_4.1.0"}),
	ExperimentalFlags: []string{"khepri_db"},
	Permitted: []string{
		"amqp_address_v1", "amqp_filter_set_bug", "global_qos", "management_metrics_collection", "queue_master_locator", "ram_node_type", "transient_nonexcl_queues",
	},
	Removed: []string{"classic_queue_mirroring"},
	Lacks:   []string{"api/health/checks/node-is-mirror-sync-critical", "api/health/checks/reached-target-cluster-size"},
}

var management42 = Management{
	RequiredFlags: management41.RequiredFlags, StableFlags: slices.Concat(management41.StableFlags, []string{"khepri_db", "rabbitmq_4.2.0"}),
	Permitted: management41.Permitted, Removed: management41.Removed,
	Lacks: []string{"api/health/checks/node-is-mirror-sync-critical"},
}

// management43 is not recorded: it is that of 4.2, but for the features that the profile refuses.
var management43 = Management{
	RequiredFlags: management42.RequiredFlags, StableFlags: management42.StableFlags,
	Permitted: []string{"amqp_address_v1", "amqp_filter_set_bug", "management_metrics_collection", "ram_node_type"},
	Denied:    []string{"global_qos", "queue_master_locator", "transient_nonexcl_queues"},
	Removed:   management42.Removed, Lacks: management42.Lacks,
}
