// Command pack puts built binaries into archives, wheels, npm packages and images. packaging/build runs it.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A release is one run's inputs, and what it has written.
type release struct {
	version string
	// source is the repository, built has a folder for each platform, and to gets the results.
	source, built, to string
	checksums         strings.Builder
}

// A platform is named as in Go.
type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "-" + p.arch }

func platforms(list string) (all []platform) {
	for name := range strings.FieldsSeq(list) {
		system, arch, _ := strings.Cut(name, "-")
		all = append(all, platform{system, arch})
	}
	return all
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "the release's `number`")
	flag.StringVar(&r.source, "source", "", "the repository's `folder`")
	flag.StringVar(&r.built, "built", "", "the `folder` of the binaries")
	flag.StringVar(&r.to, "to", "", "the `folder` to write to")
	packages := flag.String("platforms", "", "the `platforms` to pack for, such as linux-amd64")
	images := flag.String("images", "", "the `platforms` to make an image for")
	flag.Parse()
	if err := r.pack(platforms(*packages), platforms(*images)); err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

func (r *release) pack(packages, images []platform) error {
	for _, p := range packages {
		for _, pack := range []func(platform) error{r.archive, r.wheel, r.npmBinary} {
			if err := pack(p); err != nil {
				return err
			}
		}
	}
	if err := r.npmModule(packages); err != nil {
		return err
	}
	for _, p := range images {
		if err := r.image(p); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(r.to, "SHA256SUMS"), []byte(r.checksums.String()), 0o644)
}

// binary returns the platform's, named for a folder that is "" or ends in a slash.
func (r *release) binary(p platform, folder string) (file, error) {
	name := "rabbitsim"
	if p.os == "windows" {
		name += ".exe"
	}
	data, err := os.ReadFile(filepath.Join(r.built, p.String(), name))
	return file{name: folder + name, mode: 0o755, data: data}, err
}

// write saves the files in a format.
func (r *release) write(name string, format func([]file) ([]byte, error), files []file) error {
	data, err := format(files)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	fmt.Fprintf(&r.checksums, "%x  %s\n", sha256.Sum256(data), name)
	fmt.Println(filepath.Join(r.to, name))
	return os.WriteFile(filepath.Join(r.to, name), data, 0o644)
}

func (r *release) archive(p platform) error {
	binary, err := r.binary(p, "")
	if err != nil {
		return err
	}
	name := fmt.Sprintf("rabbitsim-%s-%v", r.version, p)
	if p.os == "windows" {
		return r.write(name+".zip", asZip, []file{binary})
	}
	return r.write(name+".tar.gz", asTarGzip, []file{binary})
}
