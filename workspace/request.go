package workspace

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/workspace/internal/fence"
	"github.com/gitshelf/gitshelf/workspace/internal/yamlfile"
)

// Request asks for a sandbox. Nothing in it is trusted.
type Request struct {
	// Definition is a key of Config.Workspaces.
	Definition string
	// Name is the sandbox's: up to 63 lower-case letters, digits and '-'.
	Name string
	// Branch is worked on in every slot. Empty means gitshelf/ and the Name.
	Branch string
	// ReviewSHA is a commit to check out too, in each slot that has it.
	ReviewSHA string
	Inputs    map[string]string
	// Project is Config.Project when empty. With neither, there is no shelf.
	Project string
	// Demand is the Name when empty.
	Demand string
	// Person is the author of the sandbox's commits.
	Person gitshelf.Person
}

const (
	inputPrefix = "GITSHELF_INPUT_"
	// maxInputBytes is under the size that Linux allows one variable.
	maxInputBytes = 100 << 10
	maxRefBytes   = 200
)

var (
	sandboxPattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	commitPattern  = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)
)

func (r Request) check(d Definition, project string) error {
	switch {
	case !sandboxPattern.MatchString(r.Name):
		return refusal.Invalid("%.80q is no name for a sandbox", r.Name).
			Fix("use up to 63 lower-case letters, digits and inner dashes, such as fix-login")
	case d.Repos == nil && r.Branch+r.ReviewSHA != "":
		return refusal.Invalid("the workspace %s has no repository, so it takes no branch and no commit to review", r.Definition).
			Fix("leave out --branch and --review-sha")
	case r.ReviewSHA != "" && !commitPattern.MatchString(r.ReviewSHA):
		return refusal.Invalid("%.80q is no commit's id", r.ReviewSHA).Fix("give at least 7 of its hexadecimal digits, as git rev-parse prints them")
	case r.Demand != "" && project == "":
		return refusal.Invalid("a demand belongs to a project, and none is named").Fix("add --project ORG/NAME, or leave out --demand")
	}
	return cmp.Or(checkBranch(r.Branch), checkProject(project), checkPerson("the person", r.Person))
}

func checkBranch(branch string) error {
	top, _, _ := strings.Cut(branch, "/")
	switch {
	case branch == "":
		return nil
	case !isRef(branch) || branch == "HEAD" || top == "refs":
		return refusal.Invalid("%.250q is no name for a branch", branch).Fix("use one such as fix/login, without refs/heads/")
	case strings.EqualFold(top, sandbox.DefaultFolder):
		return refusal.Invalid("the branch %s would be in the folder %s, which holds each slot's clone", branch, sandbox.DefaultFolder).
			Fix("use --branch work%s", branch[len(top):])
	}
	return nil
}

func checkRef(ref string) error {
	if ref != "" && !isRef(ref) {
		return refusal.Invalid("%.250q is no branch, tag or commit", ref).Fix("give one such as main or v3, or none for the default branch")
	}
	return nil
}

func isRef(name string) bool {
	return len(name) <= maxRefBytes && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl) &&
		!strings.HasPrefix(name, "-") && plumbing.NewBranchReferenceName(name).Validate() == nil
}

// parseSlotURL refuses a URL with a secret, since a sandbox sees its slots' URLs.
func parseSlotURL(raw string) (repourl.URL, error) {
	u, err := repourl.Parse(raw)
	if err == nil && u.Password() != "" {
		return u, refusal.Invalid("the URL of %s holds a password or token", u.Identity()).
			Fix("put the token in a variable, name that in an entry of git.credentials, and use this URL:\n  %s", u)
	}
	return u, err
}

func inputVariable(name string) string {
	return inputPrefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// inputValues returns the value of every input.
func (d Definition) inputValues(given map[string]string) (map[string]string, error) {
	names := sortedKeys(d.Inputs)
	for _, name := range sortedKeys(given) {
		unknown := refusal.Invalid("it takes no input %.80q", repourl.Redact(name))
		if len(names) == 0 {
			return nil, unknown.Fix("leave out --input")
		}
		if !slices.Contains(names, name) {
			return nil, unknown.Fix("%s", yamlfile.Suggest(name, names))
		}
	}
	values := map[string]string{}
	for _, name := range names {
		input := d.Inputs[name]
		value, ok := given[name]
		if !ok && input.Default == nil {
			return nil, refusal.Invalid("the input %s is missing%s", name, input.explanation()).Fix("add --input %s=%s", name, input.example())
		}
		if !ok {
			value = *input.Default
		}
		if err := input.check(name, value); err != nil {
			return nil, err
		}
		values[name] = value
	}
	return values, nil
}

func (i Input) explanation() string {
	if i.Description == "" {
		return ""
	}
	return " (" + i.Description + ")"
}

func (i Input) example() string {
	if len(i.Enum) > 0 {
		return "VALUE, with one of " + strings.Join(i.Enum, ", ")
	}
	return "VALUE"
}

func (i Input) check(name, value string) error {
	switch {
	case len(value) > maxInputBytes || strings.Contains(value, "\x00") || !utf8.ValidString(value):
		return refusal.Invalid("the input %s is not text of up to %d KiB", name, maxInputBytes>>10).Fix("commit it to the shelf as a file, and give its path")
	case i.Enum != nil && !slices.Contains(i.Enum, value):
		return refusal.Invalid("the input %s cannot be %.200q", name, repourl.Redact(value)).Fix("%s", yamlfile.Suggest(value, i.Enum))
	}
	return nil
}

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
	run.SecretsDir, run.Reads = c.SecretsDir, slices.Clone(d.Reads)
	if d.Repos == nil && d.Reads != nil {
		run.Fence = entries.Planned()
	}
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
		SaveEvery: d.SaveEvery, Persist: slices.Clone(d.Persist), NoAgents: d.NoAgents, PodTemplate: d.PodTemplate.planned(),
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
	planned.Ref, planned.OwnEntries = ref, len(d.Services) > 0
	// The push rule goes first, since its fix also gets a URL through the
	// fence. Only a local path from an input is beyond it.
	if push, ok := d.Pushes[slot.Name]; ok && (planned.Bound || u.Scheme != repourl.Local) {
		admitted, err := entries.Push(fence.Wish{Slot: slot.Name, URL: u, Sign: push.Sign, Squash: push.Squash}, getenv)
		if err != nil {
			return plan.Slot{}, err
		}
		push.permit(&admitted)
		planned.Push = &admitted
		if credential, _ := planned.API(); push.PullRequest != nil && credential == (plan.Credential{}) {
			return plan.Slot{}, refusal.New(gitshelf.ErrRefused, "a pull request needs a token, and the entry %q pushes only over ssh", planned.Entry).
				Fix("in that entry of git.credentials, set:\n  push: {sshKey: %s, token: FORGE_TOKEN}", admitted.Credential.SSHKey)
		}
	}
	if !planned.Bound {
		err = entries.Admit(u)
	}
	return planned, err
}

func cloneSlot(slot Slot, u repourl.URL, entries fence.Fence) plan.Slot {
	planned := plan.Slot{
		Name: slot.Name, URL: u.String(), Ref: slot.Ref, Sparse: slot.SparseFolders(),
		Bound: slot.Kind() == SlotBound, Fence: entries.Planned(),
	}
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
