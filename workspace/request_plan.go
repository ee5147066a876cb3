package workspace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/workspace/internal/fence"
	"github.com/gitshelf/gitshelf/workspace/internal/yamlfile"
)

// plan resolves a request, and sees that each secret it needs is there. It
// writes nothing.
func (c Config) plan(request Request, secrets plan.Secrets) (plan.Plan, error) {
	run, err := c.resolve(request, secrets.Getenv)
	if err != nil {
		return plan.Plan{}, err
	}
	d := c.Workspaces[run.Workspace]
	for i, slot := range run.Slots {
		if err := cmp.Or(secrets.Check(slot)...); err != nil {
			return plan.Plan{}, d.wrapSlot(run.Workspace, d.Repos[i], err)
		}
	}
	for _, file := range d.Secrets {
		if err := c.checkMount(run.Workspace, file, secrets); err != nil {
			return plan.Plan{}, err
		}
	}
	return run, nil
}

// resolve applies every rule that needs no Secret to be read.
func (c Config) resolve(request Request, getenv func(string) string) (plan.Plan, error) {
	entries, err := c.validate()
	if err != nil {
		return plan.Plan{}, err
	}
	name, project := request.Definition, cmp.Or(request.Project, c.Project)
	d, ok := c.Workspaces[name]
	if !ok {
		return plan.Plan{}, c.unknownWorkspace(name)
	}
	if err := cmp.Or(d.checkClosed(name), request.check(d, project)); err != nil {
		return plan.Plan{}, err
	}
	inputs, err := d.inputValues(request.Inputs)
	if err != nil {
		return plan.Plan{}, d.wrap(name, "inputs", err)
	}
	run := d.newPlan(request, inputs)
	run.SecretsDir = c.SecretsDir
	if project != "" {
		run.Project, run.Demand = project, cmp.Or(request.Demand, request.Name)
		run.Token = d.Token.forDemand(run.Demand)
	}
	for _, slot := range d.Repos {
		planned, err := d.planSlot(slot, inputs, entries, getenv)
		if err != nil {
			return plan.Plan{}, d.wrapSlot(name, slot, err)
		}
		run.Slots = append(run.Slots, planned)
	}
	return run, nil
}

func (c Config) unknownWorkspace(name string) error {
	unknown := refusal.New(gitshelf.ErrNotFound, "no workspace %.80q is defined", name)
	if len(c.Workspaces) == 0 {
		return unknown.Fix("define it under workspaces in gitshelf.yaml; gitshelf init writes an example")
	}
	return unknown.Fix("%s", yamlfile.Suggest(name, sortedKeys(c.Workspaces)))
}

func (d Definition) newPlan(request Request, inputs map[string]string) plan.Plan {
	run := plan.Plan{
		Name: request.Name, Workspace: request.Definition, Person: request.Person,
		Image: d.Image, Command: slices.Clone(d.Command), User: d.User, WorkGroup: d.WorkGroup, Resources: plan.Resources(d.Resources),
	}
	if d.Repos != nil {
		run.Branch, run.ReviewSHA = cmp.Or(request.Branch, "gitshelf/"+request.Name), strings.ToLower(request.ReviewSHA)
	}
	env := joined(d.Env)
	for name, value := range inputs {
		env[inputVariable(name)] = value
	}
	for _, name := range sortedKeys(env) {
		run.Env = append(run.Env, name+"="+env[name])
	}
	for _, file := range d.Secrets {
		run.Secrets = append(run.Secrets, plan.SecretFile{Secret: file.Secret, Path: file.folder()})
	}
	return run
}

func (t TokenGrant) forDemand(demand string) plan.Token {
	token := plan.Token{Access: cmp.Or(t.Access, gitshelf.AccessWrite), TTL: cmp.Or(t.TTL, gitshelf.DefaultTokenTTL)}
	for _, path := range t.Paths {
		token.Paths = append(token.Paths, strings.ReplaceAll(path, "{demand}", demand))
	}
	return token
}

// planSlot takes a slot through the fence and the push rule.
func (d Definition) planSlot(slot Slot, inputs map[string]string, entries fence.Fence, getenv func(string) string) (plan.Slot, error) {
	ref := cmp.Or(slot.Ref, strings.TrimSpace(inputs[slot.RefInput]))
	u, err := parseSlotURL(cmp.Or(slot.URL, inputs[slot.URLInput]))
	if err = cmp.Or(err, checkRef(ref)); err != nil {
		return plan.Slot{}, err
	}
	planned := cloneSlot(slot, u, entries)
	planned.Ref = ref
	// The push rule goes first, since its fix also gets a URL through the
	// fence. Only a local path from an input is beyond it.
	if push, ok := d.Pushes[slot.Name]; ok && (planned.Bound || u.Scheme != repourl.Local) {
		admitted, err := entries.Push(fence.Wish{Slot: slot.Name, URL: u, Sign: push.Sign, Squash: push.Squash}, getenv)
		if err != nil {
			return plan.Slot{}, err
		}
		planned.Push = &admitted
	}
	if !planned.Bound {
		err = entries.Admit(u)
	}
	return planned, err
}

func cloneSlot(slot Slot, u repourl.URL, entries fence.Fence) plan.Slot {
	planned := plan.Slot{Name: slot.Name, URL: u.String(), Ref: slot.Ref, Bound: slot.Kind() == SlotBound}
	if entry := entries.Match(u); entry != nil {
		planned.Entry, planned.Clone = entry.Match, entry.CloneFor(u.Scheme)
	}
	return planned
}

// checkMount sees that a secret file is there. The folder of Secrets may serve
// other configs too, so a package is also denied any that looks like a forge's.
func (c Config) checkMount(workspace string, file SecretFile, secrets plan.Secrets) error {
	d, key := c.Workspaces[workspace], "secrets."+file.Secret
	files, err := secrets.Files(file.Secret)
	if err == nil && c.packaged(d, key) && plan.HoldsCredential(files) {
		err = forgeSecret(file.Secret)
	}
	return d.wrap(workspace, key, err)
}

// packaged reports whether a key of d was written in a file other than the config.
func (c Config) packaged(d Definition, key string) bool {
	file := d.at.Of(key).File
	return file != "" && file != c.at.Of("").File
}
