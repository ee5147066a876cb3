package mcp

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gitshelf/gitshelf/internal/service/lessons"
)

func addWriteTools(server *sdk.Server) {
	addLessonTools(server)
	addTool(server, &sdk.Tool{
		// History keeps what a write replaces.
		Name: "write", Annotations: &sdk.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true},
		Description: "Create or replace one file of the shelf. It lands at once, with no commit or push. " +
			"Keep your plan in demand/<id>/plan.md and your results beside it; index/ says where things are. " +
			"A change to a rule waits for a person's yes. This does not write code.",
	}, exchange.write)
	addTool(server, &sdk.Tool{
		Name: "note", Annotations: &sdk.ToolAnnotations{DestructiveHint: new(false)},
		Description: "Ask a person to look at something that you cannot settle, such as a rule that seems wrong. " +
			"No answer comes back here, so go on with what you can.",
	}, exchange.note)
}

type writeInput struct {
	Path    string `json:"path" jsonschema:"From the shelf's root, such as index/services.md"`
	Content string `json:"content" jsonschema:"The whole text of the file"`
	Message string `json:"message,omitempty" jsonschema:"The commit message"`
	Base    string `json:"base,omitempty" jsonschema:"The commit that read named, so that others' changes since are merged. Needed to replace a file outside your demand's folder"`
}

func (x exchange) write(ctx context.Context, in writeInput) (string, error) {
	return describe(x.Lessons.Write(ctx, x.call, x.project, lessons.Edit(in)))
}

func describe(saved lessons.Saved, err error) (string, error) {
	if saved.Proposal != "" {
		return fmt.Sprintf("%q stays as it was for now, since agents load it as instructions. Your text waits for a person as proposal %s, "+
			"so carry on. To see the answer, run: gitshelf-sandbox proposals\n", saved.Path, saved.Proposal), err
	}
	if saved.Unchanged {
		return fmt.Sprintf("%q has this text already, at commit %s.\n", saved.Path, saved.Commit), err
	}
	text := fmt.Sprintf("Saved %q in commit %s. A clone of the shelf gets it at its next sync.\n", saved.Path, saved.Commit)
	return text + lineOf(strings.Join(saved.Notes, "\n")), err
}

type noteInput struct {
	Message string `json:"message" jsonschema:"What to look at and why, in up to 4096 bytes"`
}

func (x exchange) note(ctx context.Context, in noteInput) (string, error) {
	item, err := x.Attention.Raise(ctx, x.call, x.project, in.Message)
	return fmt.Sprintf("A person will see this as attention item %s.\n", item.ID), err
}
