// Package source holds the module's code to rules that no linter of ours checks.
package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// cmp.Or evaluates all its arguments. A step that follows a failed one still
// runs, on that step's zero values or without the permission that it refused.
func TestOr_isGivenNoStepThatShouldWaitForAnother(t *testing.T) {
	eachSource(t, func(name, source string) {
		for _, place := range eagerSteps(t, name, source) {
			t.Errorf("%s: cmp.Or runs this even after an earlier error; write an if", place)
		}
	})
}

// eachSource visits every Go file of the module.
func eachSource(t *testing.T, visit func(name, source string)) {
	module := os.DirFS("../..")
	expect.NoError(t, fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && name[0] == '.' {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(name, ".go") {
			visit(name, string(expect.Must(fs.ReadFile(module, name))))
		}
		return err
	}))
}

func TestEagerSteps(t *testing.T) {
	for expression, want := range map[string]int{
		"cmp.Or(check(name), s.store(ctx, name))":    1,
		"cmp.Or(err, os.Remove(path))":               1,
		"cmp.Or(err, each(func() {}))":               1,
		"cmp.Or(s.permit(ctx), check(name))":         0,
		`cmp.Or(flag, os.Getenv("NAME"), ctx.Err())`: 0,
	} {
		expect.Equal(t, expression, len(eagerSteps(t, "example.go", "package p\nvar _ = "+expression)), want)
	}
}

// eagerSteps finds the later arguments of cmp.Or that take a context or a function, or use the disk.
func eagerSteps(t *testing.T, name, source string) (places []token.Position) {
	files := token.NewFileSet()
	file := expect.Value(parser.ParseFile(files, name, source, parser.SkipObjectResolution))(t)
	ast.Inspect(file, func(node ast.Node) bool {
		if or, ok := node.(*ast.CallExpr); ok && types.ExprString(or.Fun) == "cmp.Or" {
			for _, later := range or.Args[1:] {
				if call, ok := later.(*ast.CallExpr); ok && isStep(call) {
					places = append(places, files.Position(call.Pos()))
				}
			}
		}
		return true
	})
	return places
}

func isStep(call *ast.CallExpr) bool {
	callee := types.ExprString(call.Fun)
	return strings.HasPrefix(callee, "os.") && callee != "os.Getenv" || slices.ContainsFunc(call.Args, func(argument ast.Expr) bool {
		_, isFunction := argument.(*ast.FuncLit)
		return isFunction || types.ExprString(argument) == "ctx"
	})
}
