package conf

import (
	"cmp"
	"path/filepath"
)

// BuiltInPlugins are those that the simulator always has on.
var BuiltInPlugins = []string{"rabbitmq_auth_mechanism_ssl", "rabbitmq_management", "rabbitmq_management_agent", "rabbitmq_web_dispatch"}

// Paths are where a node looks for its files.
type Paths struct {
	Folder string
	// Config may lack its ".conf", and More is a folder or a pattern.
	Config, More, Plugins string
}

// PathsIn returns those that the environment names. The others are "".
func PathsIn(environment func(string) string) Paths {
	return Paths{Config: environment("RABBITMQ_CONFIG_FILE"), More: environment("RABBITMQ_CONFIG_FILES"), Plugins: environment("RABBITMQ_ENABLED_PLUGINS_FILE")}
}

// ImagePaths is [PathsIn] with the defaults of RabbitMQ's image.
func ImagePaths(environment func(string) string) Paths {
	p, folder := PathsIn(environment), environment("SYS_PREFIX")+"/etc/rabbitmq"
	in := func(given, name string) string { return cmp.Or(given, filepath.Join(folder, name)) }
	return Paths{folder, in(p.Config, "rabbitmq"), in(p.More, "conf.d"), in(p.Plugins, "enabled_plugins")}
}
