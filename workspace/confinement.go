package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/datadir"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/workspace/internal/local"
	"github.com/gitshelf/gitshelf/workspace/internal/yamlfile"
)

// IsolationNone is the [Config.Isolation] under which a local sandbox can read
// all that its user can.
const IsolationNone = "none"

func (c Config) isLocal() bool { return c.Executor == "" || c.Executor == "local" }

func (c Config) confines() bool { return c.isLocal() && c.Isolation != IsolationNone }

func (c Config) checkIsolation() error {
	switch {
	case c.Isolation == "":
		return nil
	case c.Isolation != IsolationNone:
		return refusal.Invalid("unknown isolation %.40q", c.Isolation).Fix("leave it out to confine local sandboxes, or write isolation: none")
	case !c.isLocal():
		return refusal.Invalid("isolation is for the local executor, and this one is %s", c.Executor).Fix("leave isolation out")
	}
	return nil
}

func isUnderHome(path string) bool { return path == "~" || strings.HasPrefix(path, "~/") }

func readExposed(node yamlfile.Node) (paths []string) {
	for _, item := range node.List() {
		path := item.Text()
		switch {
		case path == "":
			item.Expected("a path", `~/.nvm; the home folder itself is "~", in quotes`)
		case !strings.HasPrefix(path, "~"):
			path = readAbsolutePath(item)
		}
		paths = append(paths, path)
	}
	return paths
}

func (d Definition) checkExposed() (key string, err error) {
	for i, path := range d.Expose {
		key := fmt.Sprint("expose.", i)
		switch {
		case !filepath.IsAbs(path) && !isUnderHome(path), strings.Contains(path, "\x00"):
			return key, refusal.Invalid("%.200q is no path to expose", path).Fix("start it with / or ~/")
		case filepath.Clean(path) == "/":
			return key, refusal.Invalid("a sandbox that sees / is not confined").Fix("list the folders that it needs, or set isolation: none")
		}
	}
	return "", nil
}

// privatePaths are those of this machine that hold credentials, or other sandboxes.
func (c Config) privatePaths(o Options) []string {
	// Each of these fails only where there is no such folder.
	data, _ := datadir.Default()
	standardData, _ := datadir.Standard()
	standardState, _ := standardStateDir()
	paths := slices.Concat(o.Private, []string{o.StateDir, standardState, c.SecretsDir, data, standardData})
	if settings, err := os.UserConfigDir(); err == nil {
		paths = append(paths, filepath.Join(settings, "gitshelf"))
	}
	var absolute []string
	for _, path := range paths {
		if path != "" && makeAbsolute(&path) == nil && !slices.Contains(absolute, path) {
			absolute = append(absolute, path)
		}
	}
	return absolute
}

// confinement says what a local sandbox of the workspace sees, or is nil if it sees all.
func (c Config) confinement(workspace string, private []string) (*plan.Confinement, error) {
	if !c.confines() {
		return nil, nil
	}
	d, confinement := c.Workspaces[workspace], plan.Confinement{Private: private}
	for i, written := range d.Expose {
		path, err := findExposed(written, private)
		if err != nil {
			return nil, d.wrap(workspace, fmt.Sprint("expose.", i), err)
		}
		confinement.Exposed = append(confinement.Exposed, path)
	}
	return &confinement, nil
}

// confinementWarnings say what would refuse a create on this machine, each once.
func (m *Manager) confinementWarnings(ctx context.Context) (warnings []string) {
	for _, name := range sortedKeys(m.config.Workspaces) {
		confinement, err := m.config.confinement(name, m.private)
		if confinement != nil {
			err = local.CheckConfinement(ctx, *confinement)
		}
		if err != nil && !slices.Contains(warnings, err.Error()) {
			warnings = append(warnings, err.Error())
		}
	}
	return warnings
}

func findExposed(path string, private []string) (string, error) {
	if isUnderHome(path) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", refusal.Invalid("find %s: %v", path, err).Fix("set HOME, or give the whole path")
		}
		path = home + path[1:]
	}
	path = filepath.Clean(path)
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", refusal.New(gitshelf.ErrNotFound, "%s cannot be exposed: %v", path, err).Fix("correct the path, or take it out of expose")
	}
	for _, kept := range private {
		if resolved, err := filepath.EvalSymlinks(kept); err == nil && plan.IsWithin(target, resolved) {
			return "", refusal.Invalid("%s cannot be exposed: no sandbox sees %s, where gitshelf keeps credentials", path, kept).
				Fix("take it out of expose; to give the agent a Secret, list it under secrets")
		}
	}
	return path, nil
}
