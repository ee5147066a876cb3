package activity

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/service/attention"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/narrate"
	"github.com/gitshelf/gitshelf/web/paths"
)

type inboxView struct {
	State gitshelf.AttentionState
	Tabs  []frame.Link
	Items []inboxRow
	Pager frame.Pager
}

type inboxRow struct {
	attention.InboxItem
	Title, Icon, Detail string
}

type itemView struct {
	gitshelf.AttentionView
	// Lands and Waits are the diffs of what lands with it, and of what becomes a proposal.
	Lands, Waits diffList
	Choices      []attention.Choice
	Title, Icon  string
	Steps        []step
	Proposals    []proposedFile
	// PulledInFiles are on main already, and would become instructions.
	PulledInFiles []proposedFile
	conflictForm
}

// step is a line of a fix.
type step struct {
	Text      string
	IsCommand bool
}

func registerAttention(site *frame.Site, group *frame.Group) {
	site.Get("/attention", frame.NewPage(group, "inbox.html", frame.TabInbox, loadInbox).Show)
	site.Get(paths.ProjectRoute+"/attention", frame.NewPage(group, "inbox.html", frame.TabAttention, loadInbox).Show)
	item := frame.NewPage(group, "item.html", frame.TabAttention, loadItem)
	site.Get(paths.ProjectRoute+"/attention/{id}", item.Show)
	site.Get(paths.ProjectRoute+"/attention/{id}/changes", frame.NewPage(group, "changes.html", frame.TabAttention, loadItemChanges).Show)
	site.Post(paths.ProjectRoute+"/attention/{id}", item.Form(resolveItem))
}

// stateTabs link to each state of a list. The first is its default.
func stateTabs(r *frame.Request, current string, labels ...string) (tabs []frame.Link) {
	for _, label := range labels {
		state := strings.ToLower(label)
		tabs = append(tabs, frame.Link{Label: label, Current: state == current, URL: r.Here("after", "", "state", state)})
	}
	tabs[0].URL = r.Here("after", "", "state", "")
	return tabs
}

func loadInbox(r *frame.Request) (inboxView, error) {
	state := cmp.Or(gitshelf.AttentionState(r.Query("state")), gitshelf.AttentionOpen)
	items, next, err := r.Service.Attention.Inbox(r.Context(), r.Call, r.Project.Name, state, r.Paging(listPage))
	view := inboxView{State: state, Tabs: stateTabs(r, string(state), "Open", "Pending", "Resolved"), Pager: r.Pager(next)}
	for _, item := range items {
		view.Items = append(view.Items, newInboxRow(item))
	}
	return view, err
}

func newInboxRow(item attention.InboxItem) inboxRow {
	detail := item.Message
	if len(item.Paths) > 1 {
		detail = strings.Join(item.Paths, ", ")
	}
	return inboxRow{item, narrate.Item(item.AttentionItem), itemIcon(item.Kind), narrate.FirstLine(detail)}
}

func itemIcon(kind gitshelf.AttentionKind) string {
	switch kind {
	case gitshelf.AttentionConflict:
		return "conflict"
	case gitshelf.AttentionProposal:
		return "file"
	case gitshelf.AttentionNote:
		return "info"
	case gitshelf.AttentionMirrorDiverged, gitshelf.AttentionMirrorFailed:
		return "mirror"
	case gitshelf.AttentionWebhookFailed:
		return "webhook"
	}
	return "alert"
}

func loadItem(r *frame.Request) (itemView, error) {
	report, err := r.Service.Attention.Report(r.Context(), r.Call, r.Project.Name, r.PathValue("id"), browse.PageQuery{})
	if err != nil {
		return itemView{}, err
	}
	item := report.AttentionView
	view := itemView{AttentionView: item, Title: narrate.Item(item.AttentionItem), Icon: itemIcon(item.Kind), conflictForm: newConflictForm(r, item)}
	view.Lands, view.Waits = itemDiffs(r, report)
	view.Choices = report.Choices
	view.Proposals, view.PulledInFiles = newProposedFiles(r, item.Proposed), newProposedFiles(r, item.PulledIn)
	view.Strays = slices.DeleteFunc(view.Strays, func(typed stray) bool {
		return slices.ContainsFunc(view.Proposals, func(file proposedFile) bool { return file.Path == typed.Path && file.Seed != nil })
	})
	for line := range strings.Lines(item.Fix) {
		view.Steps = append(view.Steps, step{Text: strings.TrimSpace(line), IsCommand: strings.HasPrefix(line, "  ")})
	}
	return view, nil
}
