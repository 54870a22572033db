package ci

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "take additions into api.txt")

// TestAPI holds the exported API to api.txt. Each line there is one promise,
// worded so that a change that breaks programs takes a line away.
func TestAPI(t *testing.T) {
	text, err := os.ReadFile("api.txt")
	require.NoError(t, err)
	promised, current := slices.Collect(strings.Lines(string(text))), exportedAPI(t)

	if gone := missing(promised, current); gone != "" {
		t.Fatalf("These are gone or changed, which would break programs:\n%sThese are new:\n%s", gone, missing(current, promised))
	}
	if *update {
		require.NoError(t, os.WriteFile("api.txt", []byte(strings.Join(current, "")), 0o666))
	} else if added := missing(current, promised); added != "" {
		t.Fatalf("These are new. Run .ci/api update, so that they are kept too:\n%s", added)
	}
}

func missing(lines, from []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(l string) bool { return slices.Contains(from, l) }), "")
}

func exportedAPI(t *testing.T) (lines []string) {
	list := exec.Command("go", "list", "-export", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}} {{.Export}}{{end}}`, "../...")
	list.Stderr = os.Stderr
	out, err := list.Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if slices.Contains(strings.Split(path, "/"), "internal") {
			continue
		}
		open := func(string) (io.ReadCloser, error) { return os.Open(file) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		require.NoError(t, err)
		_, folder, _ := strings.Cut(path, "/rabbitsim/")
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				for _, promise := range promises(pkg.Scope().Lookup(name)) {
					lines = append(lines, folder+"."+name+promise+"\n")
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// promises returns what follows the object's name on each of its lines.
func promises(o types.Object) []string {
	t := o.Type()
	switch o := o.(type) {
	case *types.Const:
		return []string{" const " + spell(t) + " = " + o.Val().ExactString()}
	case *types.Var:
		return []string{" var " + spell(t)}
	case *types.Func:
		return []string{" " + spell(t)}
	}

	kind := " type"
	if alias, ok := t.(*types.Alias); ok {
		kind += " = " + spell(types.Unalias(alias)) + ","
	} else if named := t.(*types.Named); named.TypeParams() != nil {
		kind += typeParameters(named.TypeParams())
	}
	all, methods := []string{kind + " " + spell(t.Underlying())}, types.NewMethodSet(types.NewPointer(t))
	switch u := t.Underlying().(type) {
	case *types.Struct:
		all = append(fields(t), kind+" struct")
		if types.Comparable(t) {
			all = append(all, " is comparable")
		}
	case *types.Interface:
		// One that programs can implement stays on one line, because a new method breaks them.
		if slices.ContainsFunc(slices.Collect(u.Methods()), func(m *types.Func) bool { return !m.Exported() }) {
			all, methods = []string{kind + " sealed interface"}, types.NewMethodSet(t)
		}
	}
	onValue := types.NewMethodSet(t)
	for m := range methods.Methods() {
		if m := m.Obj(); m.Exported() {
			receiver := " method "
			if onValue.Lookup(nil, m.Name()) == nil {
				receiver = " pointer method "
			}
			all = append(all, "."+m.Name()+receiver+spell(m.Type()))
		}
	}
	return all
}

// fields includes those that embedding promotes.
func fields(t types.Type) (all []string) {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	for f := range s.Fields() {
		if f.Exported() {
			all = append(all, "."+f.Name()+" field "+spell(f.Type()))
		}
		if f.Embedded() {
			for _, promoted := range fields(f.Type()) {
				all = append(all, promoted+", promoted")
			}
		}
	}
	return all
}

// spell leaves out the names of a function's parameters, which are free to change.
func spell(t types.Type) string {
	f, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(vars *types.Tuple, variadic bool) string {
		var parts []string
		for v := range vars.Variables() {
			parts = append(parts, spell(v.Type()))
		}
		if last := len(parts) - 1; variadic {
			parts[last] = "..." + strings.TrimPrefix(parts[last], "[]")
		}
		return "(" + strings.Join(parts, ", ") + ")"
	}
	text := "func" + typeParameters(f.TypeParams()) + list(f.Params(), f.Variadic())
	switch results := f.Results(); results.Len() {
	case 0:
		return text
	case 1:
		return text + " " + spell(results.At(0).Type())
	default:
		return text + " " + list(results, false)
	}
}

func typeParameters(list *types.TypeParamList) (text string) {
	for p := range list.TypeParams() {
		text += fmt.Sprintf("[%s %s]", p, spell(p.Constraint()))
	}
	return text
}
