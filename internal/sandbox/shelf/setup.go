package shelf

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
	"github.com/gitshelf/gitshelf/internal/sandbox/loading"
)

// SetupUsage is the command line of Setup.
const SetupUsage = "setup [--demand ID] [--approve] [--remove]"

const setupHelp = `Load this clone's shelf into the coding agents of your HOME: its rules, its skills,
the demand's plan and the MCP server. Each sync then keeps them up to date. A
workspace's sandbox has this done already.

  --demand ID  the demand; by default that of the clone's token
  --approve    let agents use the shelf's tools without asking, until --remove
  --remove     take out all that was loaded

Your own instructions, skills and settings are kept. A HOME has one shelf at a time.`

// choice is what setup was told outside a sandbox, kept for sync to repeat.
type choice struct {
	Shelf   string `json:"shelf"`
	Helper  string `json:"helper"`
	Demand  string `json:"demand,omitempty"`
	Approve bool   `json:"approve,omitempty"`
	// Folders are the NAME=VALUE pairs that moved agents' folders, which a later command may not have.
	Folders []string `json:"folders,omitempty"`
}

func choiceFile(home string) string { return filepath.Join(home, ".config", "gitshelf", "agents.json") }

// readChoice returns the zero value if setup has not been run.
func readChoice() (chosen choice, _ error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return chosen, nil
	}
	text, err := textfile.ReadFile(choiceFile(home))
	if errors.Is(err, fs.ErrNotExist) {
		return chosen, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &chosen)
	}
	if err != nil {
		return chosen, refusal.Failure("read %q: %w", choiceFile(home), err).Fix("run gitshelf-sandbox setup in the shelf's clone")
	}
	return chosen, nil
}

// Setup is the command that loads the shelf into agents.
func Setup(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("setup", flag.ContinueOnError)
	demand, approve, remove := flags.String("demand", "", ""), flags.Bool("approve", false, ""), flags.Bool("remove", false, "")
	if helped, err := parse(flags, args, SetupUsage, setupHelp, stdout); helped || err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return misused("setup takes only flags, and is run in the shelf's clone", SetupUsage)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return refusal.Failure("find the home folder: %w", err).Fix("set HOME")
	}
	if *remove {
		chosen, _ := readChoice() // Without it, the usual folders are cleared.
		if err := errors.Join(loading.Remove(chosen.setup(home)), os.RemoveAll(choiceFile(home))); err != nil {
			return err
		}
		fmt.Fprintf(stdout, "No shelf is loaded into the agents of %s.\n", home)
		return nil
	}
	c, err := find(ctx, stderr)
	if err != nil {
		return err
	}
	err = c.withLock(ctx, func() error {
		spec, inSandbox := sandboxWithShelf()
		switch {
		case inSandbox && *demand != "":
			return misused("a sandbox has its own demand", SetupUsage)
		case inSandbox:
			spec.Home = home
			return c.load(ctx, setupOf(spec))
		}
		return c.choose(ctx, home, choice{Shelf: c.Dir, Demand: *demand, Approve: *approve})
	})
	if err == nil {
		fmt.Fprintf(stdout, "Agents that start with HOME=%s now know this shelf, in any folder.\nTo undo that: gitshelf-sandbox setup --remove\n", home)
	}
	return err
}

func sandboxWithShelf() (sandbox.Spec, bool) {
	spec, err := sandbox.Load()
	return spec, err == nil && spec.Shelf != nil
}

// choose completes a choice, keeps it, and loads it.
func (c *checkout) choose(ctx context.Context, home string, chosen choice) error {
	project, err := api.OfClone(ctx, c.Git, c.remote)
	if err != nil {
		return err
	}
	identity, err := api.Call[gitshelf.Identity](ctx, project, api.Request{Method: "GET", Path: "/whoami", OfServer: true})
	if err != nil {
		return err
	}
	if chosen.Demand == "" {
		chosen.Demand = identity.Actor.Demand
	}
	if chosen.Helper, err = os.Executable(); err != nil {
		return err
	}
	if _, err := c.fetchMain(ctx); err != nil {
		return err
	}
	for _, name := range loading.FolderVariables {
		if value := os.Getenv(name); value != "" {
			chosen.Folders = append(chosen.Folders, name+"="+value)
		}
	}
	text, _ := json.Marshal(chosen) // plain data cannot fail
	if err := durable.MkdirAll(filepath.Dir(choiceFile(home)), 0o700); err != nil {
		return err
	}
	if err := durable.WriteFile(choiceFile(home), text, 0o600); err != nil {
		return err
	}
	return c.load(ctx, chosen.setup(home))
}

func (chosen choice) setup(home string) loading.Setup {
	return loading.Setup{
		Home: home, Getenv: chosen.getenv, Helper: chosen.Helper, Shelf: chosen.Shelf, Demand: gitshelf.Demand{ID: chosen.Demand}, Approve: chosen.Approve,
	}
}

func (chosen choice) getenv(name string) string {
	for _, pair := range chosen.Folders {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return os.Getenv(name)
}

// setupOf approves the tools, since nobody is there to ask, and the sandbox's token bounds them.
func setupOf(spec sandbox.Spec) loading.Setup {
	// A pod attaches in a container that has the clone elsewhere, and whose spec says so.
	dir := cmp.Or(os.Getenv("GITSHELF_SHELF"), spec.Shelf.Dir)
	s := choice{Shelf: dir, Helper: spec.Helper, Demand: spec.Shelf.Demand, Approve: true}.setup(spec.Home)
	s.Sandbox, s.Work = spec.Name, spec.Work
	for _, slot := range spec.Slots {
		s.Slots = append(s.Slots, loading.Slot{Name: slot.Name, Dir: spec.BranchDir(slot), Branch: spec.Branch, AgentPushes: slot.AgentPushes, PullRequest: slot.PullRequest})
		if slot.PullRequest {
			s.SpecFile = spec.File
		}
	}
	return s
}

// load needs the clone's lock.
func (c *checkout) load(ctx context.Context, s loading.Setup) error {
	project, err := api.OfClone(ctx, c.Git, c.remote)
	if err != nil {
		return err
	}
	s.Project = project.Name
	if id := s.Demand.ID; id != "" {
		switch demand, err := api.Call[gitshelf.Demand](ctx, project, api.Request{Method: "GET", Path: "/demands/" + url.PathEscape(id)}); {
		case err == nil:
			s.Demand = demand
		case !errors.Is(err, gitshelf.ErrNotFound):
			c.notice("Agents are not told the demand's title: %v", err)
		}
	}
	return loading.Load(ctx, s, c.Git, c.remoteMain(), c.notices)
}

// LoadAgents follows Attach. A failure is only a notice, since the sandbox is of use without it.
func LoadAgents(ctx context.Context, spec sandbox.Spec, progress io.Writer) {
	if spec.Shelf == nil || spec.Home == "" {
		return
	}
	c, err := open(ctx, spec.Shelf.Dir, progress)
	switch {
	case err == nil && spec.NoAgents:
		// A resume may have restored what an earlier start loaded.
		err = loading.Remove(setupOf(spec))
	case err == nil && c.isShelf(ctx):
		err = c.withLock(ctx, func() error {
			// A clone that outlived its sandbox's last start is behind.
			if _, err := c.fetchMain(ctx); err != nil {
				c.notice("Agents get the shelf as this clone last fetched it: %v", err)
			}
			return c.load(ctx, setupOf(spec))
		})
	}
	warnUnloaded(progress, err)
}

// reload follows a sync, in the clone that was loaded.
func (c *checkout) reload(ctx context.Context) {
	spec, inSandbox := sandboxWithShelf()
	if inSandbox {
		if !spec.NoAgents && spec.Home != "" {
			warnUnloaded(c.notices, c.load(ctx, setupOf(spec)))
		}
		return
	}
	chosen, err := readChoice()
	if home, _ := os.UserHomeDir(); err == nil && chosen.Shelf == c.Dir {
		err = c.load(ctx, chosen.setup(home))
	}
	warnUnloaded(c.notices, err)
}

func warnUnloaded(notices io.Writer, err error) {
	if err != nil {
		fmt.Fprintf(notices, "The shelf is not fully loaded into agents:\n%v\n", err)
	}
}
