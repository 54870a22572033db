package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/config/conf"
)

// followedVariables are RabbitMQ's that serve follows, or that mean nothing to a single node.
var followedVariables = strings.Fields(`RABBITMQ_DEFAULT_USER RABBITMQ_DEFAULT_PASS RABBITMQ_DEFAULT_VHOST RABBITMQ_NODENAME RABBITMQ_ERLANG_COOKIE
	RABBITMQ_CONFIG_FILE RABBITMQ_CONFIG_FILES RABBITMQ_ENABLED_PLUGINS_FILE RABBITMQ_ENABLED_PLUGINS`)

// serverVariables leave out those such as RABBITMQ_URL, which outside the image are the application's.
var serverVariables = regexp.MustCompile(`^RABBITMQ_(SERVER_|NODE_|DEFAULT_|ADVANCED_|CONF_ENV_|PLUGINS_|FEATURE_FLAGS|VM_)`)

// findFiles takes the files that no flag has named from the environment and, in the image, from /etc/rabbitmq.
// It names on standard error the variables and the files that are not followed.
func (f *containerFlags) findFiles(cmd *cobra.Command) {
	paths, followed, own := conf.PathsIn(os.Getenv), followedVariables, serverVariables
	if f.image {
		paths, followed = conf.ImagePaths(os.Getenv), slices.Concat(followed, []string{portVariable, addressVariable})
		f.folder, own = paths.Folder, regexp.MustCompile(`^RABBITMQ_`)
		if path := filepath.Join(paths.Folder, "rabbitmq-env.conf"); exists(path) {
			passOver(cmd, "files", []string{path})
		}
	}
	if f.plugins == "" && exists(paths.Plugins) {
		f.plugins = paths.Plugins
	}
	if f.configs == nil {
		f.configs = slices.Concat(mainConfig(cmd, paths.Config), moreConfigs(paths.More))
	}
	var others []string
	for _, setting := range os.Environ() {
		if name, value, _ := strings.Cut(setting, "="); own.MatchString(name) && value != "" && !slices.Contains(followed, name) {
			others = append(others, name)
		}
	}
	slices.Sort(others)
	passOver(cmd, "variables", others)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// mainConfig returns one file or none. RabbitMQ starts with its defaults if the file is missing.
func mainConfig(cmd *cobra.Command, path string) []string {
	stem := strings.TrimSuffix(path, ".conf")
	switch {
	case path == "":
	case exists(stem + ".conf"):
		return []string{stem + ".conf"}
	case strings.HasSuffix(path, ".config"):
		fmt.Fprintf(cmd.ErrOrStderr(), "rabbitsim: RABBITMQ_CONFIG_FILE names %s, which is passed over: only the format of rabbitmq.conf is read\n", printableLines(path))
	case os.Getenv("RABBITMQ_CONFIG_FILE") != "":
		fmt.Fprintf(cmd.ErrOrStderr(), "rabbitsim: RABBITMQ_CONFIG_FILE is passed over, as there is no file %s.conf\n", printableLines(stem))
	}
	return nil
}

func moreConfigs(pattern string) []string {
	if info, err := os.Stat(pattern); err == nil && info.IsDir() {
		found, _ := filesIn(pattern, ".conf") // it may be empty
		return found
	}
	found, _ := filepath.Glob(pattern) // one that is malformed matches nothing
	return found
}
