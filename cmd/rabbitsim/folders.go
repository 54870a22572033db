package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// scenarioFiles replaces each folder among paths with the *.scenario files in and below it.
func scenarioFiles(cmd *cobra.Command, paths []string) ([]string, error) {
	var files []string
	for _, root := range paths {
		if root == "-" || !isFolder(root) {
			files = append(files, root) // reading it reports any fault
			continue
		}
		before := len(files)
		// The separator makes the walk enter a folder that is given by a link.
		err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			switch name := filepath.Base(path); {
			case err != nil || entry.IsDir():
			case strings.HasPrefix(name, "._"), strings.HasPrefix(name, ".#"): // left by macOS, and by Emacs
			case isFolder(path): // following it could go round in a circle
				fmt.Fprintf(cmd.ErrOrStderr(), "%s: passed over, as it is a link to a folder; name it to take it in\n", field.Printable(path))
			case !strings.EqualFold(filepath.Ext(path), ".scenario"):
			case isSpecial(path):
				fmt.Fprintf(cmd.ErrOrStderr(), "%s: passed over, as it is not a regular file\n", field.Printable(path))
			default:
				files = append(files, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s: no *.scenario file in this folder", root)
		}
	}
	return files, nil
}

// filesIn returns the files of a folder that end so, by name, or else the path itself.
// They are the parts of one configuration, so none but a hidden one is passed over.
func filesIn(path, extension string) ([]string, error) {
	if !isFolder(path) {
		return []string{path}, nil // reading it reports any fault
	}
	files, err := listFolder(path, extension)
	if err == nil && files == nil {
		err = fmt.Errorf("%s: no *%s file in this folder", path, extension)
	}
	return files, err
}

// listFolder is filesIn for a folder, which may have none.
func listFolder(path, extension string) (files []string, err error) {
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == extension && name[0] != '.' {
			file := filepath.Join(path, name)
			if isSpecial(file) {
				return nil, fmt.Errorf("%s: it is not a regular file", file)
			}
			files = append(files, file)
		}
	}
	return files, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isSpecial reports whether path leads to something other than a regular file.
// A pipe would wait for ever for a writer, so only one that the user names is read.
func isSpecial(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}
