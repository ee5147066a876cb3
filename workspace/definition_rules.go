package workspace

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/workspace/internal/fence"
	"github.com/gitshelf/gitshelf/workspace/internal/yamlfile"
)

var (
	// wordPattern is for the names of workspaces, slots and inputs.
	wordPattern  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,62}$`)
	userPattern  = regexp.MustCompile(`^\w[\w.-]{0,31}(:\w[\w.-]{0,31})?$`)
	imagePattern = regexp.MustCompile(`^[A-Za-z0-9\[][\w.:/@\[\]-]*$`)
	mountPattern = regexp.MustCompile(`^(/[\w.-]+)+/?$`)
)

// takenFolders are those that an executor fills.
var takenFolders = []string{
	sandbox.WorkDir, sandbox.ProjectDir, sandbox.ReposDir, sandbox.RunDir,
	"/run/gitshelf", "/var/lib/gitshelf", "/usr/local/bin", "/proc", "/sys", "/dev",
}

func checkWord(kind, name string) error {
	if !wordPattern.MatchString(name) {
		return refusal.Invalid("%.80q is no name for %s", repourl.Redact(name), kind).
			Fix("start it with a letter, and use up to 63 letters, digits, '-' and '_'")
	}
	return nil
}

func (c Config) checkDefinition(name string, entries fence.Fence) error {
	d := c.Workspaces[name]
	if err := checkWord("a workspace", name); err != nil {
		return d.at.Of("").Wrap(err)
	}
	if d.Image == "" && !c.isLocal() {
		return d.wrap(name, "", refusal.Invalid("it has no image, which the %s executor needs", c.Executor).Fix("set image to one that has git and git-lfs"))
	}
	rules := []func() (key string, err error){
		d.checkProcess, d.checkExposed, d.checkServices,
		d.checkSaving, d.checkInputs, d.checkToken, d.checkSecrets, d.checkRepos, d.checkReads, d.checkPushes,
	}
	for _, rule := range rules {
		if key, err := rule(); err != nil {
			return d.wrap(name, key, err)
		}
	}
	for _, file := range d.Secrets {
		if entries.Holds(file.Secret) {
			return d.wrap(name, "secrets."+file.Secret, forgeSecret(file.Secret))
		}
	}
	return nil
}

func forgeSecret(name string) error {
	return refusal.Invalid("the Secret %s holds a credential of a forge or a signing key, which no sandbox may see", name).
		Fix("in the workspace's secrets, set:\n  %s: false", name)
}

func (d Definition) checkProcess() (key string, err error) {
	switch {
	case d.Image != "" && !imagePattern.MatchString(d.Image):
		return "image", refusal.Invalid("%.200q is no image's name", d.Image).Fix("write it like registry.example/devbox:1")
	case len(d.Command) > 0 && d.Command[0] == "", strings.Contains(strings.Join(d.Command, ""), "\x00"):
		return "command", refusal.Invalid("the command names no program, or holds a NUL").Fix("write it like [make, test]")
	case d.User != "" && !userPattern.MatchString(d.User):
		return "user", refusal.Invalid("%.80q is no user", d.User).Fix(`give USER or USER:GROUP, such as "1000:1000"`)
	case d.WorkGroup != nil && (*d.WorkGroup < 0 || *d.WorkGroup > math.MaxInt32):
		return "workGroup", refusal.Invalid("workGroup is no group's id").Fix("give one such as 1000")
	case d.Resources.MilliCPU < 0 || d.Resources.MemoryBytes < 0 || d.Resources.Processes < 0:
		return "resources", refusal.Invalid("a resource's limit is negative").Fix("leave it out for no limit")
	}
	for _, name := range sortedKeys(d.Env) {
		switch {
		case !variablePattern.MatchString(name) || strings.Contains(d.Env[name], "\x00"):
			return "env." + name, refusal.Invalid("a variable has an unfit name, or a NUL in its value").Fix("write it like LOG_LEVEL: debug")
		case strings.HasPrefix(name, "GITSHELF_") && !strings.HasPrefix(name, inputPrefix):
			return "env." + name, refusal.Invalid("the variable %s is among gitshelf's own", name).Fix("name it without GITSHELF_")
		}
	}
	return "", nil
}

func (d Definition) checkSaving() (key string, err error) {
	if d.SaveEvery != 0 && (d.SaveEvery < time.Second || d.SaveEvery > time.Hour) {
		return "saveEvery", refusal.Invalid("saveEvery is not between a second and an hour").Fix("give one such as 30s")
	}
	for i, name := range d.Persist {
		if _, ok := sandbox.UnderHome(name); !ok {
			return fmt.Sprint("persist.", i), refusal.Invalid("%.200q is no folder or file inside the sandbox's HOME", name).Fix("write it like ~/.claude")
		}
	}
	return "", nil
}

func (d Definition) checkInputs() (key string, err error) {
	variables := map[string]string{}
	for _, name := range sortedKeys(d.Inputs) {
		key, input := "inputs."+name, d.Inputs[name]
		switch twin := variables[inputVariable(name)]; {
		case checkWord("an input", name) != nil:
			return key, checkWord("an input", name)
		case twin != "":
			return key, refusal.Invalid("the inputs %s and %s would both be %s", twin, name, inputVariable(name)).Fix("rename one")
		case input.Enum != nil && len(input.Enum) == 0:
			return key, refusal.Invalid("the enum of the input %s is empty", name).Fix("list its values, or leave enum out")
		case input.Default != nil && input.check(name, *input.Default) != nil:
			return key, input.check(name, *input.Default)
		}
		variables[inputVariable(name)] = name
	}
	return "", nil
}

func (d Definition) checkToken() (key string, err error) {
	switch token := d.Token; {
	case token.Access != "" && token.Access != gitshelf.AccessRead && token.Access != gitshelf.AccessWrite:
		return "token.access", refusal.Invalid("a sandbox's token cannot have the access %.40q", token.Access).Fix("use read or write")
	case token.TTL != 0 && (token.TTL < time.Second || token.TTL > gitshelf.MaxTokenTTL):
		return "token.ttl", refusal.Invalid("the token's ttl is not between a second and %.0f hours", gitshelf.MaxTokenTTL.Hours()).
			Fix("give one such as 15m; the token is replaced for as long as the sandbox lives")
	case token.Paths != nil && len(token.Paths) == 0:
		return "token.paths", refusal.Invalid("the token's paths are empty, which could mean all or none").Fix("leave paths out for all, or set access: read")
	}
	return "", nil
}

func (f SecretFile) folder() string { return path.Clean(cmp.Or(f.Path, "/run/secrets/"+f.Secret)) }

func (d Definition) checkSecrets() (key string, err error) {
	taken := slices.Clone(takenFolders)
	for _, file := range d.Secrets {
		key, folder := "secrets."+file.Secret, file.folder()
		if err := checkSecretName("each key of secrets", cmp.Or(file.Secret, "?")); err != nil {
			return key, err
		}
		overlaps := func(other string) bool {
			return strings.HasPrefix(folder+"/", other+"/") || strings.HasPrefix(other, folder+"/")
		}
		if !mountPattern.MatchString(folder) || slices.ContainsFunc(taken, overlaps) {
			return key, refusal.Invalid("the Secret %s needs an absolute folder that holds nothing else", file.Secret).Fix("use /run/secrets/%s", file.Secret)
		}
		taken = append(taken, folder)
	}
	return "", nil
}

func (d Definition) checkOpenRepos() error {
	if d.OpenRepos && len(d.Repos)+len(d.Pushes) > 0 {
		return refusal.Invalid("a definition with repos: open cannot itself refer to a slot").
			Fix("declare the slots, as in repos: {target: open}, or leave pushes to whoever uses the definition")
	}
	return nil
}

func emptyRepos() error {
	return refusal.Invalid("repos is empty").Fix("leave repos out for a workspace with no repository")
}

func (d Definition) checkRepos() (key string, err error) {
	if d.Repos != nil && len(d.Repos) == 0 {
		return "repos", emptyRepos()
	}
	for i, slot := range d.Repos {
		err := cmp.Or(checkWord("a slot", slot.Name), d.checkSlot(slot))
		// Slots are folders, and some file systems ignore case.
		if slices.ContainsFunc(d.Repos[:i], func(other Slot) bool { return strings.EqualFold(other.Name, slot.Name) }) {
			err = refusal.Invalid("two slots are named %.80q", slot.Name).Fix("rename one")
		}
		if err != nil {
			return "repos." + slot.Name, err
		}
	}
	return "pushes", d.checkOpenRepos()
}

func (d Definition) checkSlot(slot Slot) error {
	switch {
	case slot.URL != "" && slot.URLInput != "", slot.Ref != "" && slot.RefInput != "":
		return refusal.Invalid("the slot %s has both a value and an input for it", slot.Name).Fix("keep one")
	case slot.Kind() == SlotOpen && slot.Ref+slot.RefInput != "":
		return refusal.Invalid("the slot %s has a ref and no url", slot.Name).Fix("give it a url, or make it just %s: open", slot.Name)
	}
	for _, input := range []string{slot.URLInput, slot.RefInput} {
		if _, declared := d.Inputs[input]; input != "" && !declared {
			return refusal.Invalid("the slot %s takes the input %.80q, which is not declared", slot.Name, input).
				Fix("in the workspace's inputs, set:\n  %.80s: {}", input)
		}
	}
	if slot.Kind() == SlotBound {
		if _, err := parseSlotURL(slot.URL); err != nil {
			return err
		}
	}
	for _, folder := range slot.SparseFolders() {
		if !fs.ValidPath(folder) || folder == "." || strings.ContainsAny(folder, "*?\\") || strings.ContainsFunc(folder, unicode.IsControl) || folder[0] == '!' {
			return refusal.Invalid("the slot %s cannot be narrowed to %.200q", slot.Name, folder).
				Fix("give sparse folders from the repository's root without patterns, such as services/api")
		}
	}
	return checkRef(slot.Ref)
}

func (d Definition) checkReads() (key string, err error) {
	for i, match := range d.Reads {
		if prefix, err := repourl.ParsePrefix(match); err != nil || prefix == repourl.Any || strings.HasPrefix(string(prefix), "/") {
			return fmt.Sprint("reads.", i), refusal.Invalid("%.200q in reads names no repository or folder of a host", repourl.Redact(match)).
				Fix("give a host and a path without patterns, such as github.com/acme/libs/")
		}
	}
	return "", nil
}

func (d Definition) checkPushes() (key string, err error) {
	for _, name := range sortedKeys(d.Pushes) {
		if !slices.Contains(slotNames(d.Repos), name) {
			return "pushes." + name, d.unknownPush(name)
		}
		if push := d.Pushes[name]; push.DefaultBranch && !push.Agent {
			return "pushes." + name + ".defaultBranch", refusal.Invalid("defaultBranch is about the agent's own pushes, and slot %s allows none", name).
				Fix("add agent: true, or leave defaultBranch out; a push from outside does not need it")
		}
		for _, allowed := range d.Pushes[name].AllowSecrets {
			if bare := strings.TrimSuffix(allowed, "/"); !fs.ValidPath(bare) || bare == "." || strings.Contains(bare, "*") {
				return "pushes." + name + ".allowSecrets", refusal.Invalid("the path %.200q names no file or folder", allowed).
					Fix("give paths from the repository's root without patterns, such as testdata/keys/")
			}
		}
	}
	return "", nil
}

func (d Definition) unknownPush(name string) error {
	if len(d.Repos) == 0 {
		return refusal.Invalid("a workspace with no repository has nothing to push").Fix("leave pushes out, or add repos")
	}
	return refusal.Invalid("pushes names %.80q, which is no slot", name).Fix("%s", yamlfile.Suggest(name, slotNames(d.Repos)))
}
