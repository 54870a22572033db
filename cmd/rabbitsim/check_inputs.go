package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// checkInputs are the paths that check is given, by kind.
type checkInputs struct {
	containerFlags
	// given are the definitions files that are named one by one, and found those of each folder.
	given []string
	found [][]string
}

// A topology is the definitions files that go into one broker.
type topology struct {
	files []string
	// atBoot says that the configuration has the node load them.
	atBoot bool
}

func sortInputs(args []string) (*checkInputs, error) {
	in := &checkInputs{}
	for _, path := range args {
		switch name := strings.ToLower(filepath.Base(path)); {
		case isFolder(path):
			if err := in.addFolder(path); err != nil {
				return nil, err
			}
		case filepath.Ext(name) == ".conf":
			in.configs = append(in.configs, path)
		case filepath.Ext(name) == ".config":
			return nil, fmt.Errorf("%s: a file of Erlang terms is not read: give the rabbitmq.conf", path)
		case filepath.Ext(name) != ".json" && strings.Contains(name, "plugins"):
			if in.plugins != "" && !sameFile(in.plugins, path) {
				return nil, fmt.Errorf("%s: a node has one list of plugins, and %s is given too", path, in.plugins)
			}
			in.plugins = path
		default:
			in.given = append(in.given, path)
		}
	}
	return in, nil
}

// addFolder takes a folder such as /etc/rabbitmq, in the order in which RabbitMQ reads it.
func (in *checkInputs) addFolder(folder string) error {
	configs, err := listFolder(folder, ".conf")
	if err != nil {
		return err
	}
	configs = slices.DeleteFunc(configs, func(path string) bool { return filepath.Base(path) == "rabbitmq-env.conf" }) // that is a shell script
	if more := filepath.Join(folder, "conf.d"); isFolder(more) {
		if files, _ := listFolder(more, ".conf"); files != nil {
			configs = append(configs, more)
		}
	}
	found, err := listFolder(folder, ".json")
	plugins := besideConfigs([]string{filepath.Join(folder, "rabbitmq.conf")}, "enabled_plugins")
	if err == nil && configs == nil && found == nil && plugins == "" {
		err = fmt.Errorf("%s: no *.json, *.conf or enabled_plugins in this folder", folder)
	}
	if len(configs) > 0 && in.configs != nil && filepath.Base(folder) != "conf.d" {
		err = fmt.Errorf("%s: its settings would be mixed with those of %s: check each node by itself", folder, in.configs[0])
	}
	in.configs, in.found = append(in.configs, configs...), append(in.found, found)
	if in.plugins == "" {
		in.plugins = plugins
	}
	return err
}

// topologies takes the path that the configuration loads definitions from, or "". Files that are given stand in for it.
func (in *checkInputs) topologies(named string) (all []topology, err error) {
	for _, path := range in.given {
		all = append(all, topology{[]string{path}, named != ""})
	}
	var loaded []string
	if named != "" && all == nil {
		if loaded, err = in.locate(named); err != nil {
			return nil, err
		}
		all = append(all, topology{loaded, true})
	}
	for _, files := range in.found {
		files = slices.DeleteFunc(files, func(path string) bool {
			return slices.ContainsFunc(loaded, func(other string) bool { return sameFile(path, other) })
		})
		if len(files) > 0 {
			all = append(all, topology{files: files})
		}
	}
	return all, nil
}

// locate looks beside the configuration too, as the path is usually that of a container where that file is mounted.
func (in *checkInputs) locate(named string) ([]string, error) {
	paths := []string{named}
	for _, config := range in.configs {
		folder := filepath.Dir(config)
		paths = append(paths, filepath.Join(folder, filepath.Base(named)))
		if filepath.Base(folder) == "conf.d" {
			paths = append(paths, filepath.Join(filepath.Dir(folder), filepath.Base(named)))
		}
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return filesIn(path, ".json")
		}
	}
	return nil, fmt.Errorf("%s: this is a rabbitmq.conf, and its load_definitions names %s, which is neither there nor beside it: give that file after it", in.configs[0], named)
}
