package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// A variant is the image with one default profile, and the versions that RabbitMQ's image has it under.
type variant struct{ profile, versions string }

// variants share their one layer. The first has the simulator's own default.
var variants = []variant{{"", "latest"}, {"3.13", "3 3.13 3.13.7"}, {"4.1", "4.1 4.1.3"}, {"4.2", "4.2 4.2.5"}, {"4.3", "4 4.3"}}

func (v variant) tags() (all []string) {
	for version := range strings.FieldsSeq(v.versions) {
		for _, flavour := range []string{"", "-management", "-alpine", "-management-alpine"} {
			all = append(all, strings.TrimPrefix(version+flavour, "latest-"))
		}
	}
	return all
}

// image writes an OCI layout that also has a manifest.json, as `docker save` does, so that old and new engines load it.
func (r *release) image(p platform) (err error) {
	files, err := r.rootFiles(p)
	if err != nil {
		return err
	}
	root, err := newLayer(files)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp(r.built, "layout")
	if err != nil {
		return err
	}
	index, err := layout.Write(folder, empty.Index)
	if err != nil {
		return err
	}
	manifest := make(tarball.Manifest, len(variants))
	for i, v := range variants {
		image, err := r.configure(p, v, root)
		if err == nil {
			manifest[i], err = add(index, image, p, v.tags())
		}
		if err != nil {
			return err
		}
	}
	forDocker, err := json.Marshal(manifest)
	files, errTree := readTree(folder, "", func(string) bool { return true })
	if err = errors.Join(err, errTree); err != nil {
		return err
	}
	return r.write(fmt.Sprintf("rabbitsim-image-%s-%v.tar", r.version, p), asTar, append(files, text("manifest.json", string(forDocker))))
}

func newLayer(files []file) (v1.Layer, error) {
	data, err := asTarGzip(files)
	if err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(static.NewLayer(data, types.OCILayer).Compressed, tarball.WithMediaType(types.OCILayer))
}

func (r *release) configure(p platform, v variant, root v1.Layer) (v1.Image, error) {
	config := v1.Config{
		Entrypoint: []string{"/usr/local/bin/docker-entrypoint.sh"}, Cmd: []string{"rabbitmq-server"},
		Env:          []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/var/lib/rabbitmq"},
		ExposedPorts: map[string]struct{}{"5671/tcp": {}, "5672/tcp": {}, "15672/tcp": {}},
		Labels:       map[string]string{"org.opencontainers.image.title": "rabbitsim", "org.opencontainers.image.version": r.version},
	}
	if v.profile != "" {
		config.Env = append(config.Env, "RABBITSIM_PROFILE="+v.profile)
	}
	image, err := mutate.ConfigFile(
		mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON),
		&v1.ConfigFile{OS: p.os, Architecture: p.arch, Created: v1.Time{Time: stamp}, RootFS: v1.RootFS{Type: "layers"}, Config: config},
	)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, root)
}

// add puts an image into the layout under each tag, and returns its entry in manifest.json.
func add(index layout.Path, image v1.Image, p platform, tags []string) (entry tarball.Descriptor, err error) {
	for _, tag := range tags {
		names := map[string]string{"io.containerd.image.name": "docker.io/library/rabbitsim:" + tag, "org.opencontainers.image.ref.name": tag}
		if err := index.AppendImage(image, layout.WithAnnotations(names), layout.WithPlatform(v1.Platform{OS: p.os, Architecture: p.arch})); err != nil {
			return entry, err
		}
		entry.RepoTags = append(entry.RepoTags, "rabbitsim:"+tag)
	}
	m, err := image.Manifest()
	if err != nil {
		return entry, err
	}
	entry.Config, entry.Layers = "blobs/sha256/"+m.Config.Digest.Hex, []string{"blobs/sha256/" + m.Layers[0].Digest.Hex}
	return entry, nil
}
