package mcp

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/quote"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/lessons"
)

func addLessonTools(server *sdk.Server) {
	addTool(server, &sdk.Tool{
		Name: "remember", Annotations: &sdk.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true},
		Description: "Save a lesson for later agents, as a new file in memory/. It lands at once, with no commit or push. " +
			"Use it for what cost you time and is not plain from the code: a cause, a trap, a command that works. " +
			"Name the code that it is about, so that it is marked when that changes. " +
			"Search first: improve an existing lesson with revise, or replace it with supersedes. Include no secret.",
	}, exchange.remember)
	addTool(server, &sdk.Tool{
		// History keeps what it replaces or retires.
		Name: "revise", Annotations: &sdk.ToolAnnotations{DestructiveHint: new(false)},
		Description: "Settle a lesson that is marked stale, or that you found to be wrong, once you have checked the code. " +
			"confirm says that it still holds, correct replaces its text, and retire removes it. " +
			"The first two record the code as you have it now.",
	}, exchange.revise)
}

type source struct {
	Repository string `json:"repository,omitempty" jsonschema:"Its URL. A sandbox fills in all but the path"`
	Path       string `json:"path" jsonschema:"A file or folder of the code, such as src/login.go"`
	Version    string `json:"version,omitempty" jsonschema:"The git id of its content, or of a commit that has it"`
	Commit     string `json:"commit,omitempty" jsonschema:"The published commit that the work started from"`
}

func sourcesOf(given []source) (sources []gitshelf.LessonSource) {
	for _, s := range given {
		sources = append(sources, gitshelf.LessonSource(s))
	}
	return sources
}

type rememberInput struct {
	Text       string   `json:"text" jsonschema:"The lesson in Markdown. Start with one sentence that says it"`
	Title      string   `json:"title,omitempty" jsonschema:"A few words that someone would search for. The first sentence by default"`
	Sources    []source `json:"sources,omitempty" jsonschema:"The code that it depends on. In a sandbox the default is what the text names; the path none cites nothing"`
	Supersedes []string `json:"supersedes,omitempty" jsonschema:"Older lessons that this one replaces, such as memory/flaky-test.md"`
}

func (x exchange) remember(ctx context.Context, in rememberInput) (string, error) {
	draft := lessons.Draft{Title: in.Title, Text: in.Text, Sources: sourcesOf(in.Sources), Supersedes: in.Supersedes}
	done, err := x.Lessons.Remember(ctx, x.call, x.project, draft)
	text, err := describe(done.Saved, err)
	text += sentence("It cites", pathsOf(done.Sources)) + sentence("It retires", done.Supersedes)
	if len(done.Closest) > 0 {
		text += "\nThe closest lessons follow. If yours repeats one or makes it wrong, retire one of the two " +
			"with the tool `revise` or `gitshelf-sandbox lesson retire PATH`.\n"
	}
	for _, other := range done.Closest {
		text += fmt.Sprintf("\nQuoted from %q:\n%s", other.Path, quote.Block(other.Title+"\n"+other.Summary))
	}
	return text, err
}

type reviseInput struct {
	Path    string   `json:"path" jsonschema:"The lesson, such as memory/flaky-test.md"`
	Verdict string   `json:"verdict" jsonschema:"confirm, correct or retire"`
	Text    string   `json:"text,omitempty" jsonschema:"For correct: the whole lesson as it should be"`
	Title   string   `json:"title,omitempty" jsonschema:"For correct: its title. The first sentence by default"`
	Sources []source `json:"sources,omitempty" jsonschema:"The code that it depends on, if that is no longer the same files"`
	Reason  string   `json:"reason,omitempty" jsonschema:"Why, for the history"`
}

func (x exchange) revise(ctx context.Context, in reviseInput) (string, error) {
	done, err := x.Lessons.Revise(ctx, x.call, x.project, lessons.Revision{
		Path: in.Path, Verdict: wire.Verdict(in.Verdict), Reason: in.Reason,
		Draft: lessons.Draft{Title: in.Title, Text: in.Text, Sources: sourcesOf(in.Sources)},
	})
	text, err := describe(done.Saved, err)
	switch {
	// A lesson that a rule imports is reviewed as that rule is.
	case done.Proposal != "":
		return text, err
	case wire.Verdict(in.Verdict) == wire.Retire:
		text = fmt.Sprintf("Retired %q in commit %s. It stays in history.\n", done.Path, done.Commit) +
			sentence("With it went what it had superseded:", done.Also)
	case done.Unchanged && len(done.Sources) > 0:
		text = fmt.Sprintf("Nothing landed: %q has this text and these versions already. "+
			"If it is marked stale, revise it in a sandbox that has its code, or give its sources with their new versions.\n", done.Path)
	default:
		text += sentence("It cites", pathsOf(done.Sources)) + sentence("It no longer cites", pathsOf(done.Dropped))
	}
	if done.Replaced != "" {
		// Someone may have added to it since the caller read it.
		text += "\nUntil now it said:\n" + quote.Block(clip.Bytes(done.Replaced, pageBytes/2))
	}
	return text, err
}

func pathsOf(sources []gitshelf.LessonSource) (paths []string) {
	for _, source := range sources {
		paths = append(paths, source.Path)
	}
	return paths
}

// sentence is "" when there are no paths.
func sentence(start string, paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	quoted := make([]string, len(paths))
	for i, name := range paths {
		quoted[i] = fmt.Sprintf("%.300q", name)
	}
	return start + " " + strings.Join(quoted, ", ") + ".\n"
}
