package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// inNode returns the platform as process.platform and process.arch name it.
func (p platform) inNode() platform {
	names := map[string]string{"windows": "win32", "amd64": "x64"}
	return platform{cmp.Or(names[p.os], p.os), cmp.Or(names[p.arch], p.arch)}
}

func (p platform) npmName() string { return "rabbitsim-" + p.inNode().String() }

// npmBinary writes the package that holds nothing but one platform's binary.
func (r *release) npmBinary(p platform) error {
	binary, err := r.binary(p, "package/bin/")
	if err != nil {
		return err
	}
	return r.npmPackage(p.npmName(), []file{binary}, map[string]any{
		"description": fmt.Sprintf("The binary of rabbitsim for %v", p.inNode()), "os": []string{p.inNode().os}, "cpu": []string{p.inNode().arch}, "preferUnplugged": true,
	})
}

// npmModule writes the package that users import. It depends on the binaries' packages, of which npm
// installs the one that fits, so it needs no install script. It names none that has not been built.
func (r *release) npmModule(all []platform) error {
	folder := filepath.Join(r.source, "packaging/node")
	var manifest map[string]any
	var listed struct {
		Files []string
		Bin   map[string]string
	}
	data, err := os.ReadFile(filepath.Join(folder, "package.json"))
	if err != nil {
		return err
	}
	if err := errors.Join(json.Unmarshal(data, &manifest), json.Unmarshal(data, &listed)); err != nil {
		return err
	}
	var files []file
	for _, name := range listed.Files {
		f := file{name: "package/" + name, mode: 0o644}
		if f.data, err = os.ReadFile(filepath.Join(folder, name)); err != nil {
			return err
		}
		if slices.Contains(slices.Collect(maps.Values(listed.Bin)), name) {
			f.mode = 0o755
		}
		files = append(files, f)
	}
	binaries := map[string]string{}
	for _, p := range all {
		binaries[p.npmName()] = r.version
	}
	manifest["optionalDependencies"] = binaries
	return r.npmPackage("rabbitsim", files, manifest)
}

func (r *release) npmPackage(name string, files []file, manifest map[string]any) error {
	manifest["name"], manifest["version"] = name, r.version
	data, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	return r.write(name+"-"+r.version+".tgz", asTarGzip, append(files, text("package/package.json", string(data)+"\n")))
}
