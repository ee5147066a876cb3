package serve

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/datadir"
	"github.com/gitshelf/gitshelf/internal/base/shell"
)

// welcome tells a newcomer what to type next, in another terminal that is in
// the same folder and has none of this one's variables.
type welcome struct {
	url string
	// ssh is a whole line, or empty when SSH is off.
	ssh string
	// cockpit is whole lines that say how to get in.
	cockpit string
	// program starts the CLI, and dataFlag points it at this server.
	program, dataFlag string
	// tokenFile is empty when the admin token came from a variable.
	tokenFile string
	projects  []gitshelf.Project
	// checkouts is the folder to clone into.
	checkouts string
}

func newWelcome(s *settings, url string, projects []gitshelf.Project) welcome {
	w := welcome{url: url, program: shell.Quote(os.Args[0]), projects: projects}
	if goRunBinary.MatchString(os.Args[0]) {
		// The commands are typed in the source tree, which a clone would litter.
		w.program, w.checkouts = "go run ./cmd/gitshelf", os.TempDir()
	}
	if standard, _ := datadir.Standard(); s.server.DataDir != standard {
		w.dataFlag = " --data " + shell.Quote(s.server.DataDir)
	}
	if s.server.AdminToken == "" {
		w.tokenFile = filepath.Join(s.server.DataDir, datadir.AdminTokenFile)
	}
	return w
}

// goRunBinary matches where `go run` puts a program: in its work folder, or in
// the build cache.
var goRunBinary = regexp.MustCompile(`/(go-build\d+/b\d+/exe|[0-9a-f]{64}-d)/[^/]+$`)

func (w welcome) print(out io.Writer) {
	var text strings.Builder
	fmt.Fprintf(&text, "gitshelf is serving at %s\n%s%s", w.url, w.ssh, w.cockpit)
	if w.tokenFile != "" {
		fmt.Fprintf(&text, "The admin token is in %s\n\nNext, in another terminal:\n\n", w.tokenFile)
	} else {
		text.WriteString("\nNext, in another terminal that has the same GITSHELF_ADMIN_TOKEN:\n\n")
	}
	for _, command := range w.commands() {
		fmt.Fprintf(&text, "  %s\n", command)
	}
	fmt.Fprintln(out, text.String())
}

// printAddresses stands in for the welcome under --json.
func printAddresses(out io.Writer, config gitserver.Config) {
	// As with the welcome, a closed stdout is no reason not to serve.
	_ = json.NewEncoder(out).Encode(struct {
		URL    string `json:"url"`
		SSHURL string `json:"sshUrl,omitempty"`
		Data   string `json:"data"`
	}{config.PublicURL, config.SSHURL, config.DataDir})
}

func (w welcome) commands() []string {
	var commands []string
	project := gitshelf.Project{Name: "acme/app", Kind: gitshelf.KindShelf}
	if len(w.projects) > 0 {
		project = w.projects[0]
	} else {
		commands = append(commands, w.cli("project create "+project.Name))
	}
	file := "memory/hello.md"
	if project.Kind == gitshelf.KindPlain {
		file = "hello.md"
	}
	checkout := shell.Quote(unusedPath(filepath.Join(w.checkouts, path.Base(project.Name))))
	return append(commands,
		w.cli(fmt.Sprintf("clone %s %s --demand first --person 'Your Name <you@example.com>'", project.Name, checkout)),
		fmt.Sprintf("echo '# Hello' >> %s/%s", checkout, file),
		fmt.Sprintf("git -C %s add %s", checkout, file),
		fmt.Sprintf("git -C %s commit -m 'Say hello'", checkout),
		fmt.Sprintf("git -C %s push", checkout),
		w.cli("events "+project.Name),
	)
}

func (w welcome) cli(arguments string) string { return w.program + " " + arguments + w.dataFlag }

func unusedPath(wanted string) string {
	candidate := wanted
	for n := 2; ; n++ {
		if _, err := os.Lstat(candidate); err != nil {
			return candidate
		}
		candidate = fmt.Sprintf("%s-%d", wanted, n)
	}
}
