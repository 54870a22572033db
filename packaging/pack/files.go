package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"
)

// A file is an entry of an archive. The name of a folder ends in a slash.
type file struct {
	name string
	// mode is as for chmod.
	mode int64
	data []byte
	// link is the target of a symbolic link.
	link string
}

func text(name, content string) file { return file{name: name, mode: 0o644, data: []byte(content)} }

// stamp is the date of every entry, so that the same inputs give the same bytes.
var stamp = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// readTree returns the files under a folder that keep likes, with the prefix before their names.
func readTree(folder, prefix string, keep func(name string) bool) (all []file, err error) {
	tree := os.DirFS(folder)
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !keep(name) {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		all = append(all, file{name: prefix + name, mode: 0o644, data: data})
		return err
	})
	return all, err
}

func asTar(files []file) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range files {
		h := &tar.Header{Typeflag: tar.TypeReg, Name: f.name, Mode: f.mode, Size: int64(len(f.data)), Linkname: f.link, ModTime: stamp}
		if f.link != "" {
			h.Typeflag = tar.TypeSymlink
		} else if strings.HasSuffix(f.name, "/") {
			h.Typeflag = tar.TypeDir
		}
		if err := w.WriteHeader(h); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

func asTarGzip(files []file) ([]byte, error) {
	plain, err := asTar(files)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err = w.Write(plain)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

func asZip(files []file) ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range files {
		h := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: stamp}
		h.SetMode(fs.FileMode(f.mode))
		entry, err := w.CreateHeader(h)
		if err == nil {
			_, err = entry.Write(f.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
