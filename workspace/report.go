package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/workspace/internal/fence"
)

// Report is what the check of every definition found, when it refused none.
type Report struct {
	// Warnings say what would refuse a run, or deserves a look. Each ends with its fix.
	Warnings []string     `json:"warnings"`
	Pushes   []PushReport `json:"pushes"`
	// MissingKeys are the Secrets that lack their SSH key.
	MissingKeys []string `json:"missingKeys"`
}

// PushReport says what the pushes of one slot will spend.
type PushReport struct {
	Workspace string `json:"workspace"`
	Slot      string `json:"slot"`
	// URL, Entry and Spends are empty when each run's inputs decide them.
	URL string `json:"url,omitempty"`
	// Entry is the match of an entry of git.credentials.
	Entry string `json:"entry,omitempty"`
	// Spends names the variable or Secret, as in "token GIT_TOKEN".
	Spends string `json:"spends,omitempty"`
	Sign   bool   `json:"sign,omitempty"`
	Squash bool   `json:"squash,omitempty"`
	// Agent and DefaultBranch say what the agent may push by itself.
	Agent         bool `json:"agent,omitempty"`
	DefaultBranch bool `json:"defaultBranch,omitempty"`
	// PullRequest is set if it may open the branch's.
	PullRequest bool `json:"pullRequest,omitempty"`
}

// bound returns one slot for each repository that a definition binds.
func (c Config) bound() (slots []plan.Slot, err error) {
	entries, err := c.validate()
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, name := range sortedKeys(c.Workspaces) {
		for _, slot := range c.Workspaces[name].Repos {
			if u, err := repourl.Parse(slot.URL); err == nil && !seen[u.Identity()] {
				seen[u.Identity()] = true
				slots = append(slots, cloneSlot(slot, u, entries))
			}
		}
	}
	return slots, nil
}

// check walks every definition, and writes nothing. Its error has the refusals of all.
func (c Config) check(secrets plan.Secrets) (Report, []plan.Slot, error) {
	entries, err := c.validate()
	if err != nil {
		return Report{}, nil, err
	}
	w := walk{config: c, entries: entries, secrets: secrets, warned: map[string]bool{}}
	w.Report = Report{Warnings: []string{}, Pushes: []PushReport{}, MissingKeys: []string{}}
	if len(c.Workspaces) == 0 {
		w.warn(refusal.Invalid("no workspace is defined, so no sandbox can be created").Fix("add one, such as workspaces: {dev: {repos: {app: URL}}}"))
	}
	for _, name := range sortedKeys(c.Workspaces) {
		w.definition(name, c.Workspaces[name])
	}
	bound, err := c.bound()
	return w.Report, bound, cmp.Or(errors.Join(w.refusals...), err)
}

type walk struct {
	Report
	config   Config
	entries  fence.Fence
	secrets  plan.Secrets
	refusals []error
	warned   map[string]bool
}

func (w *walk) warn(err error) {
	if err != nil && !w.warned[err.Error()] {
		w.warned[err.Error()] = true
		w.Warnings = append(w.Warnings, err.Error())
	}
}

// judge warns of a Secret that is absent, and refuses one that is unfit.
func (w *walk) judge(err error) {
	if errors.Is(err, gitshelf.ErrNotFound) {
		w.warn(err)
	} else if err != nil && !slices.ContainsFunc(w.refusals, func(seen error) bool { return seen.Error() == err.Error() }) {
		w.refusals = append(w.refusals, err)
	}
}

func (w *walk) definition(name string, d Definition) {
	w.judge(d.checkClosed(name))
	if d.Image != "" && w.config.Executor == "" {
		w.warn(d.wrap(name, "image", refusal.Invalid("no executor is set, so it will run on this machine without its image").
			Fix("set executor: docker, or executor: local if you mean that")))
	}
	for _, slot := range d.Repos {
		switch slot.Kind() {
		case SlotBound:
			w.boundSlot(name, d, slot)
		case SlotPerRun:
			w.perRunSlot(name, d, slot)
		}
	}
	for _, file := range d.Secrets {
		w.judge(w.config.checkMount(name, file, w.secrets))
	}
}

func (w *walk) boundSlot(name string, d Definition, slot Slot) {
	planned, err := d.planSlot(slot, nil, w.entries, w.secrets.Getenv)
	if err != nil {
		w.judge(d.wrapSlot(name, slot, err))
		return
	}
	w.warn(d.wrapSlot(name, slot, doubt(planned, w.config.packaged(d, "repos."+slot.Name))))
	for _, err := range w.needs(planned) {
		w.judge(err)
	}
	if push := planned.Push; push != nil {
		w.Pushes = append(w.Pushes, PushReport{
			Workspace: name, Slot: slot.Name, URL: planned.URL, Entry: planned.Entry, Spends: describeCredential(push.Credential),
			Sign: d.Pushes[slot.Name].Sign, Squash: push.Squash, Agent: push.Agent, DefaultBranch: push.DefaultBranch,
			PullRequest: push.PullRequest != nil,
		})
	}
}

// doubt says what is admitted of a bound slot, yet is unlikely to be meant.
func doubt(slot plan.Slot, packaged bool) error {
	u, err := repourl.Parse(slot.URL)
	switch {
	case err != nil:
		return err
	case u.Scheme == repourl.SSH && slot.Clone.SSHKey == "":
		return refusal.Invalid("no entry of git.credentials has an sshKey for %s", u).Fix("give one to the entry for %s, or use %s", u.Folder(), u.HTTPS())
	case packaged && u.Scheme == repourl.Local:
		return refusal.Invalid("a package binds it to this machine's folder %s", u).Fix("if you mean that, bind it yourself with customize")
	case packaged && slot.Entry == string(repourl.Any) && slot.Clone != plan.Credential{}:
		return refusal.Invalid(`a package binds it to %s, which gets the credential of the entry "*"`, u).Fix("narrow the entry's match to your own repositories")
	}
	return nil
}

// perRunSlot only warns, since no run may ever name the URL at fault.
func (w *walk) perRunSlot(name string, d Definition, slot Slot) {
	push, pushed := d.Pushes[slot.Name]
	if pushed {
		w.Pushes = append(w.Pushes, PushReport{
			Workspace: name, Slot: slot.Name, Sign: push.Sign, Squash: push.Squash, Agent: push.Agent, DefaultBranch: push.DefaultBranch,
			PullRequest: push.PullRequest != nil,
		})
	}
	input := d.Inputs[slot.URLInput]
	urls := input.Enum
	if urls == nil && input.Default != nil {
		urls = []string{*input.Default}
	}
	var possible []plan.Slot
	for _, url := range urls {
		planned, err := d.planSlot(slot, map[string]string{slot.URLInput: url}, w.entries, w.secrets.Getenv)
		w.warn(d.wrapSlot(name, slot, err))
		possible = append(possible, planned)
	}
	if input.Enum == nil {
		possible = append(possible, anyRepository(w.entries, push, pushed)...)
	}
	for _, planned := range possible {
		for _, err := range w.needs(planned) {
			w.warn(err)
		}
	}
}

// anyRepository returns a slot for each entry and scheme that a run could name.
func anyRepository(entries fence.Fence, push Push, pushed bool) (slots []plan.Slot) {
	for _, entry := range entries {
		for _, scheme := range []repourl.Scheme{repourl.HTTPS, repourl.SSH} {
			slot := plan.Slot{URL: fmt.Sprintf("%s://%s/any", scheme, entry.Prefix), Clone: entry.CloneFor(scheme)}
			if pushed {
				slot.Push = &plan.Push{Credential: entry.PushFor(scheme)}
			}
			if push.Sign {
				slot.Push.Sign = entry.Sign
			}
			slots = append(slots, slot)
		}
	}
	return slots
}

// needs returns what is wrong with the slot's Secrets, and notes the keys to make.
func (w *walk) needs(slot plan.Slot) []error {
	keys := []string{slot.Clone.SSHKey}
	if slot.Push != nil {
		keys = append(keys, slot.Push.Credential.SSHKey, slot.Push.Sign.SSHKey)
	}
	for _, key := range keys {
		if key != "" && !slices.Contains(w.MissingKeys, key) && !w.secrets.HasSSHKey(key) {
			w.MissingKeys = append(w.MissingKeys, key)
		}
	}
	return w.secrets.Check(slot)
}

func describeCredential(c plan.Credential) string {
	switch {
	case c.SSHKey != "":
		return "sshKey " + c.SSHKey
	case c.BasicAuth != "":
		return "basicAuth " + c.BasicAuth
	case c.GitHubApp != "":
		return "githubApp " + c.GitHubApp
	}
	return "token " + c.Token
}
