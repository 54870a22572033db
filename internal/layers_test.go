// Package internal_test holds the layer table of CONTRIBUTING.md.
package internal_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/rabbitsim/rabbitsim/"

// A layer imports only those above it, and itself. "/..." takes in the packages below a folder.
var layers = [][]string{
	{"clock", "dlx", "internal/core/...", "internal/text/..."},
	{"classic", "quorum", "stream"},
	{"internal/engine/..."},
	{"internal/observe/point"},
	{"internal/observe/ledger"},
	{"internal/observe/explain"},
	{"internal/host/..."},
	{"internal/config/..."},
	{"internal/serve/..."},
	{"internal/play/..."},
	{"internal/show/...", "internal/atomicfile"},
	{"internal/explore/bubble", "internal/explore/gotest", "internal/explore/fault"},
	{"internal/explore/app"},
	{"internal/explore/assembly"},
	{"internal/explore/search"},
	{"internal/explore/process"},
	{"sim", "sim/server", "sim/simtest", "sim/scenario", "proptest/..."},
	{"cmd/...", "internal/ctl", "internal/lessons", "internal/playground", "packaging/...", "docs/examples/..."},
}

// brokerLayer is the last of those that make the state machine.
const brokerLayer = 2

func layerOf(folder string) int {
	return slices.IndexFunc(layers, func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			root, below := strings.CutSuffix(pattern, "/...")
			return folder == root || below && strings.HasPrefix(folder, root+"/")
		})
	})
}

// offence says why a folder's source may not import a path, or is "".
func offence(folder, path string) string {
	target, own := strings.CutPrefix(path, module)
	root, _, _ := strings.Cut(path, "/")
	switch {
	case own && layerOf(target) > layerOf(folder):
		return "a layer below its own"
	case own && strings.HasPrefix(target, "internal/serve") && strings.HasPrefix(folder, "internal/explore") && folder != "internal/explore/assembly":
		return "a protocol, where it is to see only points"
	case layerOf(folder) <= brokerLayer && slices.Contains([]string{"net", "testing", "os", "syscall"}, root):
		return "which has no place in the state machine"
	}
	return ""
}

// setByInit lists what the file's init functions assign to by a qualified name.
func setByInit(file *ast.File) (targets []string) {
	for _, declaration := range file.Decls {
		f, isFunc := declaration.(*ast.FuncDecl)
		if !isFunc || f.Name.Name != "init" || f.Recv != nil {
			continue
		}
		for node := range ast.Preorder(f) {
			if assignment, assigns := node.(*ast.AssignStmt); assigns {
				if target, qualified := assignment.Lhs[0].(*ast.SelectorExpr); qualified {
					targets = append(targets, types.ExprString(target))
				}
			}
		}
	}
	return targets
}

func TestImportsFollowTheLayers(t *testing.T) {
	manual, err := os.ReadFile("../CONTRIBUTING.md")
	require.NoError(t, err)
	packages := map[string]bool{}
	require.NoError(t, fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." {
			if _, err := os.Stat("../" + name + "/go.mod"); err == nil {
				return fs.SkipDir // a module of its own
			}
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "node_modules") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		packages[path.Dir(name)] = true
		for _, target := range setByInit(file) {
			t.Errorf("%s sets %s in an init function, and so hands its insides to another package", name, target)
		}
		for _, spec := range file.Imports {
			if why := offence(path.Dir(name), strings.Trim(spec.Path.Value, `"`)); why != "" {
				t.Errorf("%s imports %s, %s", name, spec.Path.Value, why)
			}
		}
		return nil
	}))
	require.Contains(t, packages, "internal/engine")
	for folder := range packages {
		if layerOf(folder) < 0 {
			t.Errorf("%s is in no layer", folder)
		}
		if !strings.Contains(string(manual), "`"+folder+"`") {
			t.Errorf("CONTRIBUTING.md does not name %s", folder)
		}
	}
}

func TestTheTableRefusesAnImportAgainstIt(t *testing.T) {
	require.NotEmpty(t, offence("internal/engine", module+"internal/observe/explain"))
	require.NotEmpty(t, offence("internal/play/differential", module+"sim"))
	require.NotEmpty(t, offence("internal/core/queue", "net/http"))
	require.NotEmpty(t, offence("internal/explore/fault", module+"internal/serve/amqp091/wire"))
	require.NotEmpty(t, offence("internal/observe/ledger", module+"internal/observe/explain"))
	file, err := parser.ParseFile(token.NewFileSet(), "", "package sim; func init() { host.Of = nil }", 0)
	require.NoError(t, err)
	require.Equal(t, []string{"host.Of"}, setByInit(file))
	require.Empty(t, offence("internal/host", module+"internal/engine/policy"))
}

func TestSimIsLightToImport(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", module+"sim").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), module+"internal/engine")
	require.NotRegexp(t, `(?m)^(testing|net/http)$|testify|rapid|cobra`, string(out))
}
