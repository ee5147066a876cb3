package sandboxes

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// The manager words its refusals for whoever owns gitshelf.yaml and has the command
// line. A caller of the API has neither, so this file gives it requests instead.

func projectPath(project journal.Project) string   { return wire.Prefix + "/projects/" + project.Name }
func sandboxesPath(project journal.Project) string { return projectPath(project) + "/sandboxes" }

var (
	// fenceEntries may name other organisations' repositories.
	fenceEntries = regexp.MustCompile(`(matches no entry of git\.credentials) \([^)]*\)`)
	pushCommand  = regexp.MustCompile(`gitshelf workspace push ([a-z0-9-]+)(?: --slot ([\w-]+))?( --force)?`)
)

// rewordings apply in order. In each, @ stands for the project's path.
var rewordings = []struct {
	command *regexp.Regexp
	request string
}{
	{regexp.MustCompile(`^[^\n]*?\.ya?ml:\d+(:\d+)?: `), ""},
	{regexp.MustCompile(`gitshelf workspace delete ([a-z0-9-]+) --force`), "DELETE @/sandboxes/$1?force=true"},
	{regexp.MustCompile(`gitshelf workspace delete ([a-z0-9-]+)`), "DELETE @/sandboxes/$1"},
	{regexp.MustCompile(`gitshelf workspace suspend ([a-z0-9-]+) --force`), "POST @/sandboxes/$1/suspend?force=true"},
	{regexp.MustCompile(`gitshelf workspace (suspend|resume) ([a-z0-9-]+)`), "POST @/sandboxes/$2/$1"},
	{regexp.MustCompile(`gitshelf workspace list`), "GET @/sandboxes"},
	{regexp.MustCompile(`gitshelf workspace saves --project \S+`), "GET @/saves"},
	{regexp.MustCompile(`gitshelf workspace exec [a-z0-9-]+ -- `), "(in the sandbox) "},
	{regexp.MustCompile(`add --input ([\w-]+)=VALUE`), `add "$1": "VALUE" to inputs`},
	{regexp.MustCompile(`leave out --input`), "leave out inputs"},
	{regexp.MustCompile(`leave out --branch and --review-sha`), "leave out branch and reviewSha"},
	{regexp.MustCompile(`use --branch `), "use the branch "},
	{regexp.MustCompile(`^add (to git\.credentials|this to the workspace)`), "have an admin of the server add $1"},
}

func reword(project journal.Project, text string) string {
	for _, r := range rewordings {
		text = r.command.ReplaceAllString(text, strings.Replace(r.request, "@", projectPath(project), 1))
	}
	text = pushCommand.ReplaceAllStringFunc(text, func(command string) string {
		parts := pushCommand.FindStringSubmatch(command)
		body, _ := json.Marshal(gitshelf.PublishRequest{Slot: parts[2], Force: parts[3] != ""}) // plain data cannot fail
		return "POST " + sandboxesPath(project) + "/" + parts[1] + "/publish " + string(body)
	})
	return fenceEntries.ReplaceAllString(text, "$1")
}

func rewordEach(project journal.Project, texts []string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = reword(project, text)
	}
	return texts
}

// present returns a sandbox as the API shows it.
func present(project journal.Project, sandbox gitshelf.Sandbox) gitshelf.Sandbox {
	sandbox.Reason, sandbox.Warnings = reword(project, sandbox.Reason), rewordEach(project, sandbox.Warnings)
	if sandbox.Slots == nil {
		sandbox.Slots = []gitshelf.SandboxSlot{}
	}
	return sandbox
}

// explainTo rewords a refusal, and makes one of a forge's answer. Any other error stays, for the log alone.
func explainTo(project journal.Project, err error) error {
	var shown gitshelf.Refusal
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok {
		shown = refusal.Describe(refused)
	} else if coded, ok := errors.AsType[refusal.Coded](err); ok {
		shown = refusal.Describe(coded)
	} else {
		return err
	}
	return refusal.New(shown.Code, "%s", reword(project, shown.Detail)).Paths(shown.Paths...).Fix("%s", reword(project, shown.Fix))
}
