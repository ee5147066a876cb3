// Package exports holds the module to the Go API that it has promised.
package exports

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

const promised = "testdata/promised.txt"

// supported are the packages that docs/go.md lists, and the one that declares gitserver.Limits.
var supported = []string{
	".", "client", "gitserver", "mirror", "workspace", "operator", "operator/api/v1alpha1", "operator/kubernetes", "internal/base/limits",
}

var promise = flag.Bool("promise", false, "add the new exports to "+promised)

func TestExports_areThosePromised(t *testing.T) {
	want := strings.Split(strings.TrimSpace(string(expect.Must(os.ReadFile(promised)))), "\n")
	got := exports(t, os.DirFS("../.."))
	if *promise {
		want = slices.Compact(slices.Sorted(slices.Values(append(want, got...))))
		expect.NoError(t, os.WriteFile(promised, []byte(strings.TrimSpace(strings.Join(want, "\n"))+"\n"), 0o600))
	}
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Errorf("%s\nis gone or changed, which breaks programs: keep it, and add another beside it", line)
		}
	}
	for _, line := range got {
		if !slices.Contains(want, line) {
			t.Errorf("%s\nis new: unexport it, or keep it for good with go test ./test/exports -promise", line)
		}
	}
}

func exports(t *testing.T, module fs.FS) (lines []string) {
	for _, dir := range supported {
		for _, name := range expect.Must(fs.Glob(module, path.Join(dir, "*.go"))) {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			source := expect.Must(fs.ReadFile(module, name))
			for _, line := range declared(expect.Value(parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution))(t)) {
				lines = append(lines, path.Join("gitshelf", dir)+": "+line)
			}
		}
	}
	return lines
}

func declared(file *ast.File) (lines []string) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			name := node.Name.Name
			if node.Recv != nil {
				name = typesOf(node.Recv) + "." + name
			}
			if node.Name.IsExported() && ast.IsExported(strings.TrimLeft(name, "(*")) {
				lines = append(lines, "func "+name+describe(node.Type))
			}
		case *ast.TypeSpec:
			if node.Name.IsExported() {
				lines = append(lines, describeType(node)...)
			}
		case *ast.ValueSpec:
			for _, name := range node.Names {
				if name.IsExported() {
					lines = append(lines, strings.TrimSpace("value "+name.Name+" "+describe(node.Type)))
				}
			}
		default:
			return true
		}
		return false
	})
	return lines
}

// describeType gives each field its own line, so that a struct can grow. An
// interface is one line, since a new method breaks those who implement it.
func describeType(spec *ast.TypeSpec) []string {
	head := "type " + spec.Name.Name
	switch body := spec.Type.(type) {
	case *ast.StructType:
		lines := []string{head + " struct"}
		for _, field := range members(body.Fields) {
			lines = append(lines, head+" has "+field)
		}
		return lines
	case *ast.InterfaceType:
		return []string{head + " interface " + strings.Join(slices.Sorted(slices.Values(members(body.Methods))), "; ")}
	}
	return []string{head + " " + describe(spec.Type)}
}

func members(list *ast.FieldList) (all []string) {
	for _, field := range list.List {
		described := describe(field.Type)
		if field.Tag != nil {
			_, wireName, _ := strings.Cut(field.Tag.Value, `json:"`)
			if end := strings.IndexAny(wireName, `,"`); end > 0 {
				described += " as " + wireName[:end]
			}
		}
		if len(field.Names) == 0 {
			all = append(all, described)
		}
		for _, name := range field.Names {
			if name.IsExported() {
				all = append(all, name.Name+" "+described)
			}
		}
	}
	return all
}

// describe leaves out the names of parameters, which may change.
func describe(expression ast.Expr) string {
	switch expression := expression.(type) {
	case nil:
		return ""
	case *ast.FuncType:
		return typesOf(expression.Params) + typesOf(expression.Results)
	}
	return types.ExprString(expression)
}

func typesOf(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	var all []string
	for _, field := range list.List {
		all = append(all, slices.Repeat([]string{describe(field.Type)}, max(1, len(field.Names)))...)
	}
	return "(" + strings.Join(all, ", ") + ")"
}
