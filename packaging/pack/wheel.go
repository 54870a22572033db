package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// wheelTags name the systems that a platform's binary runs on. On Linux it is static, so any C library will do.
var wheelTags = map[platform]string{
	{"linux", "amd64"}:   "manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64",
	{"linux", "arm64"}:   "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
	{"darwin", "amd64"}:  "macosx_12_0_x86_64",
	{"darwin", "arm64"}:  "macosx_12_0_arm64",
	{"windows", "amd64"}: "win_amd64",
	{"windows", "arm64"}: "win_arm64",
}

// A project is what the wheel takes from pyproject.toml.
type project struct {
	Description    string
	RequiresPython string `toml:"requires-python"`
	Dependencies   []string
	EntryPoints    map[string]map[string]string `toml:"entry-points"`
}

// wheel has the binary among its scripts, which an installer puts on the environment's path.
func (r *release) wheel(p platform) error {
	tags, known := wheelTags[p]
	if !known {
		return fmt.Errorf("%v has no wheel tag", p)
	}
	var config struct{ Project project }
	if _, err := toml.DecodeFile(filepath.Join(r.source, "packaging/python/pyproject.toml"), &config); err != nil {
		return err
	}
	files, err := readTree(filepath.Join(r.source, "packaging/python/rabbitsim"), "rabbitsim/", func(name string) bool {
		return strings.HasSuffix(name, ".py") || name == "py.typed"
	})
	if err != nil {
		return err
	}
	name := "rabbitsim-" + r.version
	binary, err := r.binary(p, name+".data/scripts/")
	if err != nil {
		return err
	}
	info, format := name+".dist-info/", "Wheel-Version: 1.0\nGenerator: rabbitsim\nRoot-Is-Purelib: false\n"
	for tag := range strings.SplitSeq(tags, ".") {
		format += "Tag: py3-none-" + tag + "\n"
	}
	files = append(files, binary,
		text(info+"METADATA", config.Project.metadata(r.version)), text(info+"WHEEL", format), text(info+"entry_points.txt", config.Project.entryPoints()))
	return r.write(name+"-py3-none-"+tags+".whl", asZip, append(files, record(info+"RECORD", files)))
}

func (p project) metadata(version string) string {
	fields := fmt.Sprintf("Metadata-Version: 2.1\nName: rabbitsim\nVersion: %s\nSummary: %s\nRequires-Python: %s\n", version, p.Description, p.RequiresPython)
	for _, dependency := range p.Dependencies {
		fields += "Requires-Dist: " + dependency + "\n"
	}
	return fields
}

func (p project) entryPoints() string {
	var list strings.Builder
	for _, group := range slices.Sorted(maps.Keys(p.EntryPoints)) {
		fmt.Fprintf(&list, "[%s]\n", group)
		for _, name := range slices.Sorted(maps.Keys(p.EntryPoints[group])) {
			fmt.Fprintf(&list, "%s = %s\n", name, p.EntryPoints[group][name])
		}
	}
	return list.String()
}

func record(name string, files []file) file {
	var list strings.Builder
	for _, f := range files {
		sum := sha256.Sum256(f.data)
		fmt.Fprintf(&list, "%s,sha256=%s,%d\n", f.name, base64.RawURLEncoding.EncodeToString(sum[:]), len(f.data))
	}
	return text(name, list.String()+name+",,\n")
}
