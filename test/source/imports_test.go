package source

import (
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

const modulePath = "github.com/gitshelf/gitshelf"

// Each half lists its layers from the top. A package may import its own layer and those below.
var (
	shared     = [][]string{{"internal/git"}, {"internal/base"}, {"."}}
	serverHalf = slices.Concat([][]string{
		{"gitserver"},
		{"gitserver/internal", "web"},
		{"internal/service"},
		{"internal/upkeep", "mirror"},
		{"internal/push"},
		{"internal/repo"},
		{"auth", "manifest"},
		{"internal/store"},
	}, shared)
	sandboxHalf = slices.Concat([][]string{{"operator"}, {"workspace"}, {"internal/sandbox"}, {"cache"}, {"client"}}, shared)
)

// crossings are where the server knows the sandbox's half, or its own client.
var crossings = map[string][]string{
	"gitserver":                  {"workspace", "client"},
	"internal/service/sandboxes": {"workspace", "internal/sandbox/executor"},
	"web/workspaces":             {"workspace"},
}

func under(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") })
}

// layerOf returns the lowest layer that has the package, or -1.
func layerOf(half [][]string, name string) int {
	for i, folders := range slices.Backward(half) {
		if under(name, folders...) {
			return i
		}
	}
	return -1
}

// objection says why one package of the product may not import another, or is "".
// Those of this module are named by their folders, and own says that to is one.
func objection(from, to string, own bool) string {
	switch {
	case !own && under(to, "k8s.io", "sigs.k8s.io") && !under(from, "operator"):
		return "only the operator imports Kubernetes"
	case !own || slices.Contains(crossings[from], to):
		return ""
	case under(to, "internal/testkit"):
		return "only tests import testkit"
	case under(from, "gitserver/internal", "web") && under(to, "internal/store") && to != "internal/store/seal":
		return "transports and pages reach the store through the service"
	case under(from, "cmd"):
		return ""
	}
	for _, half := range [][][]string{serverHalf, sandboxHalf} {
		if layer := layerOf(half, from); layer >= 0 && layerOf(half, to) >= layer {
			return ""
		}
	}
	return "imports point down, within one half"
}

func TestObjection(t *testing.T) {
	for pair, allowed := range map[[2]string]bool{
		{"internal/service/write", "internal/repo/odb"}: true,
		{"gitserver", "gitserver/internal/rest"}:        true,
		{"gitserver/internal/rest", "gitserver"}:        false,
		{"internal/repo", "internal/push"}:              false,
		{"workspace", "client"}:                         true,
		{"workspace", "internal/service"}:               false,
		{"internal/service", "workspace"}:               false,
		{"web/shelf", "internal/store/journal"}:         false,
		{"cmd/gitshelf", "internal/testkit/expect"}:     false,
		{"internal/new", "internal/base/shell"}:         false,
	} {
		expect.Equal(t, pair[0]+" may import "+pair[1], objection(pair[0], pair[1], true) == "", allowed)
	}
	expect.Equal(t, "workspace may import Kubernetes", objection("workspace", "k8s.io/api", false) == "", false)
}

var startsGit = regexp.MustCompile(`exec\.Command(Context)?\((ctx, )?"git"`)

func TestImports_keepToTheLayers(t *testing.T) {
	checked := 0
	eachSource(t, func(name, source string) {
		from := path.Dir(name)
		if strings.HasSuffix(name, "_test.go") || under(from, "test", "internal/testkit") {
			return
		}
		checked++
		for _, spec := range expect.Value(parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly))(t).Imports {
			to, own := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), modulePath)
			if own {
				to = path.Clean("." + to)
			}
			if why := objection(from, to, own); why != "" {
				t.Errorf("%s imports %s: %s", name, to, why)
			}
		}
		if from != "internal/git" && startsGit.MatchString(source) {
			t.Errorf("%s starts git: use internal/git", name)
		}
	})
	if checked == 0 {
		t.Error("found no source")
	}
}

func TestPrograms_leaveOutWhatWouldMakeThemLarge(t *testing.T) {
	for program, banned := range map[string][]string{
		// Either would add minutes to a newcomer's first build.
		"gitshelf": {"sigs.k8s.io/controller-runtime", "k8s.io/client-go/kubernetes"},
		// With package net, go install would link it against the C library.
		"gitshelf-sandbox": {"net/http", "database/sql", "modernc.org", "k8s.io", "sigs.k8s.io", "github.com/spf13"},
	} {
		packages := strings.Fields(string(expect.Value(exec.Command("go", "list", "-deps", modulePath+"/cmd/"+program).Output())(t)))
		if !slices.Contains(packages, modulePath) {
			t.Fatalf("go list gave %q", packages)
		}
		for _, name := range packages {
			if under(name, banned...) || program == "gitshelf-sandbox" && name == "net" {
				t.Errorf("%s imports %s", program, name)
			}
		}
	}
}

// The linker says nothing of a -X that names no variable.
func TestRelease_setsTheVersionWhereItIs(t *testing.T) {
	script := string(expect.Must(os.ReadFile("../../deploy/release")))
	set := regexp.MustCompile(`-X \$\(go list -m\)/(\S+)\.(\w+)=`).FindStringSubmatch(script)
	if set == nil {
		t.Fatal("deploy/release sets no version")
	}
	expect.Contains(t, string(expect.Value(os.ReadFile("../../"+set[1]+"/version.go"))(t)), "var "+set[2]+" string")
}
