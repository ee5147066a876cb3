package webhooks

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/gitshelf/gitshelf"
)

func TestWants(t *testing.T) {
	push := func(path string) gitshelf.Event {
		return gitshelf.Event{Type: gitshelf.EventPush, Paths: []gitshelf.PathChange{{Path: "index/a.md"}, {Path: path}}}
	}
	truncated := push("rules/a.md")
	truncated.Truncated = true
	conflict := gitshelf.Event{Type: gitshelf.EventAttentionOpened, Attention: &gitshelf.AttentionItem{Paths: []string{"memory/a.md"}}}
	deleted, memory := gitshelf.Event{Type: gitshelf.EventProjectDeleted}, []string{"demand/", "memory/"}
	for name, c := range map[string]struct {
		types, paths []string
		event        gitshelf.Event
		want         bool
	}{
		"no filter":                      {nil, nil, deleted, true},
		"its type":                       {[]string{"push", "project.deleted"}, nil, deleted, true},
		"its family":                     {[]string{"project.*"}, nil, deleted, true},
		"another type":                   {[]string{"project.created", "token.*"}, nil, deleted, false},
		"a prefix":                       {nil, memory, push("memory/a.md"), true},
		"a prefix further in":            {nil, memory, push("rules/memory/a.md"), false},
		"a prefix and another type":      {[]string{"lesson.*"}, memory, push("memory/a.md"), false},
		"paths that were left out":       {nil, memory, truncated, true},
		"left out, of another type":      {[]string{"lesson.*"}, memory, truncated, false},
		"a push that changes no file":    {[]string{"push"}, memory, gitshelf.Event{Type: gitshelf.EventPush}, false},
		"a conflict's paths":             {nil, memory, conflict, true},
		"a conflict elsewhere":           {[]string{"attention.*"}, []string{"rules/"}, conflict, false},
		"not about files":                {nil, memory, deleted, false},
		"not about files, and asked for": {[]string{"project.*"}, memory, deleted, true},
	} {
		if got := Wants(gitshelf.Webhook{Types: c.types, Paths: c.paths}, c.event); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestCheckFilter_takesEveryTypeOfAProjectsEvent(t *testing.T) {
	var types []string
	names, _ := filepath.Glob("../../../*.go")
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok {
				if kind, ok := spec.Type.(*ast.Ident); ok && kind.Name == "EventType" {
					value, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
					types = append(types, value)
				}
			}
		}
	}
	onlyInAudit := regexp.MustCompile(`^(person|secret|key|signing-key|master-key|org-shelf|namespace|credential|backup|server)\.`)
	if types = slices.DeleteFunc(types, onlyInAudit.MatchString); len(types) < 20 {
		t.Fatalf("found only %v", types)
	}
	for _, kind := range append(types, "mirror.*") {
		if err := CheckFilter([]string{kind}, nil); err != nil {
			t.Error(err)
		}
	}
	for _, kind := range []string{"", "*", "Push", "push.*", "project", "projects.*", "gitshelf.push", "person.added"} {
		if CheckFilter([]string{kind}, nil) == nil {
			t.Errorf("%q was taken", kind)
		}
	}
}
