package agents

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const project = "acme/app"

// Each text has a word that nothing else has.
var shelfFiles = map[string]string{
	"AGENTS.md":                   "Answer as ROOT-RULE says.\n",
	"rules/style.md":              "\ufeff# Style\r\n\r\nFollow STYLE-RULE, and mark old code @deprecated at once.\r\n",
	"rules/sql.mdc":               "---\ndescription: SQL\nglobs: db/*.sql\nalwaysApply: false\n---\nFollow SQL-RULE.\n",
	"rules/css.md":                "---\npaths:\n  - \"**/*.css\"\n---\nFollow CSS-RULE.\n",
	"rules/skills/ship/SKILL.md":  "---\nname: ship\ndescription: Use when: SKILL-SUMMARY fits\n---\nDo SKILL-BODY.\n",
	"rules/skills/ship/detail.md": "SKILL-DETAIL\n",
	"memory/quokka.md":            "# The quokka cache\n\nThe quokka cache needs OLD-LESSON.\n",
	"demand/first/plan.md":        "# Plan\n\nDo PLAN-STEP.\n",
}

// world is a server with that shelf.
type world struct {
	*testbed.Server
	t *testing.T
}

func start(t *testing.T) world {
	w := world{testbed.Start(t, testbed.Options{}), t}
	w.Create(project, gitshelf.KindShelf)
	w.commit(shelfFiles)
	return w
}

// commit deletes a file whose text is "".
func (w world) commit(files map[string]string) {
	w.t.Helper()
	request := gitshelf.CommitRequest{Message: "Edit"}
	for path, text := range files {
		edit := gitshelf.FileEdit{Path: path, Delete: true}
		if text != "" {
			edit = gitshelf.FileEdit{Path: path, Content: []byte(text)}
		}
		request.Files = append(request.Files, edit)
	}
	expect.Value(w.API.Commit(w.t.Context(), project, request))(w.t)
}

func (w world) lastPush() gitshelf.Event {
	pushes := w.Events(project, gitshelf.EventPush)
	return pushes[len(pushes)-1]
}

// terminal runs the programs as one user would.
type terminal struct {
	*testbed.Repo
	t *testing.T
}

func (m terminal) try(input, program string, args ...string) (string, error) {
	plain := m.Command(program, args...)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, plain.Path, args...)
	command.Dir, command.Env, command.Stdin, command.WaitDelay = plain.Dir, plain.Env, strings.NewReader(input), time.Second
	output, err := command.CombinedOutput()
	return string(output), err
}

func (m terminal) run(program string, args ...string) string {
	m.t.Helper()
	output, err := m.try("", program, args...)
	if err != nil {
		m.t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return output
}

// host is a machine with two workspaces, each of which has a slot.
type host struct{ terminal }

func (w world) host() host {
	code := testbed.NewRepo(w.t)
	code.Git("init", "--quiet")
	code.Save("db/schema.sql", "select 1;\n")

	h := host{terminal{testbed.NewRepo(w.t), w.t}}
	var exposed []string
	if node, err := exec.LookPath("node"); err == nil && installed() {
		exposed = []string{expect.Must(filepath.EvalSymlinks(modules)), filepath.Dir(node)}
	}
	h.Write("gitshelf.yaml", fmt.Sprintf("project: %s\nworkspaces:\n  dev: {expose: %s, persist: [~/.claude], repos: {app: %q}}\n  bare: {agents: false, repos: {app: %[3]q}}\n",
		project, asJSON(append([]string{}, exposed...)), code.Dir))
	h.Env = append(h.Env, "GITSHELF_URL="+w.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	h.Env[0] += string(os.PathListSeparator) + filepath.Join(modules, ".bin")
	return h
}

// box is a running sandbox, whose demand has its name.
type box struct {
	host
	name string
}

func (h host) create(definition, name string) box {
	h.t.Helper()
	h.run("gitshelf", "workspace", "create", definition, "--name", name, "--person", "Ada <ada@example.com>")
	h.t.Cleanup(func() { h.run("gitshelf", "workspace", "delete", name, "--force") })
	return box{h, name}
}

// sh runs a script as a thread.
func (b box) sh(thread, script string) string {
	b.t.Helper()
	return b.run("gitshelf", "workspace", "exec", b.name, "--agent", thread, "--", "sh", "-ec", script)
}
