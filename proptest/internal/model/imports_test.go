package model

import (
	"go/build"
	"testing"
)

// A model that shared code with the broker would share its mistakes.
func TestImportsOnlyTheStandardLibrary(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	if len(pkg.Imports) == 0 {
		t.Fatal("found no imports to check")
	}
	for _, path := range pkg.Imports {
		if imported, err := build.Import(path, ".", build.FindOnly); err != nil || !imported.Goroot {
			t.Errorf("%s is not in the standard library", path)
		}
	}
}
