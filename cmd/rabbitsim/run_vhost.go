package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/sim"
)

// loadForVHost loads definitions. An export of one vhost goes into the vhost that
// is asked for if it gives that name as its own, and otherwise into "/".
func loadForVHost(cmd *cobra.Command, b *sim.Broker, path, vhost string) error {
	name, data, err := readInput(cmd, path, jsonobject.MaxSize)
	if err != nil {
		return err
	}
	var export struct {
		Name string `json:"original_vhost_name"`
	}
	if json.Unmarshal(data, &export) == nil && export.Name != "" && export.Name == vhost {
		if b, err = b.VHost(vhost); err != nil {
			return err
		}
	}
	if err := b.LoadDefinitions(data); err != nil {
		return pathError(name, err)
	}
	return nil
}
