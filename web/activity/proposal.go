package activity

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/textarea"
)

// choiceSkip leaves a proposed file as main has it.
const choiceSkip = "skip"

type proposedFile struct {
	gitshelf.ProposedChange
	Key  string
	Diff browse.FileDiff
	// Link leads to the whole proposed file, if a commit has it.
	Link string
	// Seed is the text to edit from, or nil.
	Seed *string
}

func newProposedFiles(r *frame.Request, changes []gitshelf.ProposedChange) (files []proposedFile) {
	for _, change := range changes {
		file := proposedFile{ProposedChange: change, Key: url.QueryEscape(change.Path), Diff: browse.FileDiff{Path: change.Path}}
		if before, after, ok := change.Texts(); ok {
			file.Diff = browse.CompareTexts(change.Path, textfile.Reveal(before), textfile.Reveal(after))
		}
		file.Diff.Change = change.Change
		file.Diff.Note = strings.TrimSpace(noteOn(change) + " " + file.Diff.Note)
		if change.Proposed != nil && change.Proposed.Commit != "" {
			file.Link = r.Site.URL.Document(r.Project.Name, change.Proposed.Commit, change.Path)
		}
		if isText(change.Proposed) {
			file.Seed = new(textarea.Editable(*change.Proposed.Text))
		}
		files = append(files, file)
	}
	return files
}

// noteOn says what the lines of a diff do not show.
func noteOn(change gitshelf.ProposedChange) string {
	var main, proposed gitshelf.ConflictFile
	if change.Main != nil {
		main = *change.Main
	}
	if change.Proposed != nil {
		proposed = *change.Proposed
	}
	_, _, hasTexts := change.Texts()
	switch {
	case !hasTexts:
		return "A binary or large file, which is not compared here. Open it by its name before you approve."
	case proposed.Type == gitshelf.EntrySymlink:
		return "A symbolic link, which leads to this path."
	case proposed.Executable && !main.Executable:
		return "Now executable."
	case main.Executable && !proposed.Executable && change.Proposed != nil:
		return "No longer executable."
	}
	return ""
}

// decideProposal approves or rejects, by the button that was pressed.
func decideProposal(r *frame.Request) (_ string, err error) {
	notice := "The proposal is approved, and has landed."
	if r.Field("decision") == string(gitshelf.DecisionApproved) {
		err = approve(r)
	} else {
		notice = "The proposal is rejected. The agent can read your reason."
		rejection := gitshelf.Rejection{Seen: r.Field("seen"), Reason: textarea.Typed(r.Field("reason"))}
		_, err = r.Service.Attention.Reject(r.Context(), r.Call, r.Project.Name, r.PathValue("id"), rejection)
	}
	if moved, ok := errors.AsType[*gitshelf.Error](err); ok && moved.Code == gitshelf.ErrConflict {
		return "", showAsItIsNow(r, moved)
	}
	if err != nil {
		return "", err
	}
	r.Notify("%s", notice)
	return r.Site.URL.Attention(r.Project.Name), nil
}

func approve(r *frame.Request) error {
	item, err := r.Service.Attention.Show(r.Context(), r.Call, r.Project.Name, r.PathValue("id"), "")
	if err != nil {
		return err
	}
	approval := gitshelf.Approval{Seen: r.Field("seen")}
	for _, file := range typedFiles(r) {
		switch file.choice {
		case choiceSkip:
			approval.Skip = append(approval.Skip, file.path)
		case choiceEdit:
			at := slices.IndexFunc(item.Proposed, func(change gitshelf.ProposedChange) bool { return change.Path == file.path })
			if at >= 0 && isText(item.Proposed[at].Proposed) {
				file.text = textarea.Restore(*item.Proposed[at].Proposed.Text, file.text)
			}
			approval.Files = append(approval.Files, gitshelf.FileEdit{Path: file.path, Content: []byte(file.text)})
		}
	}
	_, err = r.Service.Attention.Approve(r.Context(), r.Call, r.Project.Name, r.PathValue("id"), approval)
	return err
}

// showAsItIsNow lets the form take on the present version. After any other refusal, the viewer
// has not been told that the item changed.
func showAsItIsNow(r *frame.Request, moved *gitshelf.Error) error {
	r.PostForm.Del("seen")
	forgetUnusedTexts(r)
	return refusal.New(moved.Code, "%s", moved.Message).Paths(moved.Paths...).
		Fix("nothing was changed. The item is shown as it is now, with your choices and text: check them before you go on")
}
