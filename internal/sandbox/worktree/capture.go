package worktree

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var objectID = regexp.MustCompile(`\b[0-9a-f]{7,64}\b`)

// Contents says what a snapshot holds, beside HEAD, the index and a stopped operation.
type Contents struct {
	// Files is the tree of the files on disk.
	Files string
	// Keep returns the id to record for a ref or a stash, or "" to leave it out. A stash's name is
	// StashRef. If Keep is nil there are none, as suits a linked worktree.
	Keep func(name, id string) string
	// Rewind records HEAD and the index as being at Base, which may be "", with no stopped operation.
	Rewind bool
	Base   string
	// Rewritten becomes that of the Snapshot.
	Rewritten string
}

// capturer gathers a checkout's state.
type capturer struct {
	*Tree
	state
	keep      func(name, id string) string
	committer Git
	head      string
	// reached are the commits that the state names.
	reached []string
}

// AsGitshelf returns a git that commits with the date of another commit, which may be "". So the same content gives the same id.
func (g Git) AsGitshelf(ctx context.Context, dateOf string) Git {
	const name, email = "gitshelf", "parked@gitshelf.invalid"
	date := "@0 +0000"
	if dateOf != "" {
		date = "@" + g.Ask(ctx, "log", "-1", "--no-show-signature", "--format=%ct +0000", dateOf, "--")
	}
	return g.With("GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL="+email, "GIT_AUTHOR_DATE="+date,
		"GIT_COMMITTER_NAME="+name, "GIT_COMMITTER_EMAIL="+email, "GIT_COMMITTER_DATE="+date)
}

// Capture stores a snapshot, and returns its commit. The same state gives the same commit.
func (t *Tree) Capture(ctx context.Context, contents Contents) (string, error) {
	p := &capturer{Tree: t, head: contents.Base, keep: contents.Keep}
	steps := []func(context.Context) error{p.saveBaseAsIndex}
	if !contents.Rewind {
		p.head, steps = t.Resolve(ctx, "HEAD"), []func(context.Context) error{p.saveIndex, p.saveOperation}
	}
	if p.keep != nil {
		steps = slices.Insert(steps, 0, p.saveRefs, p.saveStashes)
	}
	p.committer = t.AsGitshelf(ctx, p.head)
	p.state = state{Version: stateVersion, Head: cmp.Or(t.Ask(ctx, "symbolic-ref", "--quiet", "HEAD"), p.head), Rewritten: contents.Rewritten}
	for _, step := range append(steps, p.saveSparseness) {
		if err := step(ctx); err != nil {
			return "", err
		}
	}
	stateCommit, err := p.commitState(ctx)
	if err != nil {
		return "", err
	}
	return p.committer.CommitTree(ctx, "Parked work\n\nBring it back with gitshelf-sandbox unpark.", contents.Files, p.head, stateCommit)
}

func (p *capturer) saveRefs(ctx context.Context) error {
	lines, err := p.Lines(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(objecttype) %(upstream)")
	for _, line := range lines {
		fields := strings.Split(line, " ")
		ref := savedRef{Name: fields[0], ID: fields[1], Upstream: fields[3]}
		if !isWork(ref.Name) {
			continue
		}
		if ref.ID = p.keep(ref.Name, ref.ID); ref.ID == "" {
			continue
		}
		commit := ref.ID
		if fields[2] != "commit" && ref.ID == fields[1] {
			text, err := p.Output(ctx, "cat-file", "tag", ref.ID)
			if commit = p.Resolve(ctx, ref.ID+"^{commit}"); err != nil || !strings.HasPrefix(text, "object "+commit+"\n") {
				return fmt.Errorf("%s names neither a commit nor a tag of one", ref.Name)
			}
			ref.Tag = []byte(text)
		}
		p.Refs, p.reached = append(p.Refs, ref), append(p.reached, commit)
	}
	return err
}

func (p *capturer) saveStashes(ctx context.Context) (err error) {
	p.Stashes, err = p.listStashes(ctx)
	p.Stashes = slices.DeleteFunc(p.Stashes, func(s stash) bool { return p.keep(StashRef, s.ID) != s.ID })
	for _, s := range p.Stashes {
		p.reached = append(p.reached, s.ID)
	}
	return err
}

func (g Git) listStashes(ctx context.Context) (stashes []stash, err error) {
	lines, err := g.Lines(ctx, "stash", "list", "--format=%H %gs")
	for _, line := range slices.Backward(lines) {
		id, message, _ := strings.Cut(line, " ")
		stashes = append(stashes, stash{ID: id, Message: message})
	}
	return stashes, err
}

func (p *capturer) saveIndex(ctx context.Context) error {
	// git writes the tree of a large index far sooner than it lists it, but not during a conflict.
	tree, err := p.indexTree(ctx)
	if err == nil {
		err = p.saveStage(ctx, 0, tree)
	} else {
		err = p.saveStages(ctx)
	}
	if err != nil {
		return err
	}
	announced, err := p.Records(ctx, "diff-files", "--name-only", "--no-renames", "--diff-filter=A", "--ita-invisible-in-index", "-z")
	for _, name := range announced {
		p.IntentToAdd = append(p.IntentToAdd, []byte(name))
	}
	return err
}

func (p *capturer) saveBaseAsIndex(ctx context.Context) error {
	tree, err := p.TreeOf(ctx, p.head, nil)
	if err != nil {
		return err
	}
	return p.saveStage(ctx, 0, tree)
}

func (p *capturer) saveStage(ctx context.Context, stage int, tree string) (err error) {
	p.Stages[stage], err = p.committer.CommitTree(ctx, fmt.Sprint("Stage ", stage, " of the index"), tree, p.head)
	return err
}

func (p *capturer) saveStages(ctx context.Context) error {
	entries, err := p.Records(ctx, "ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	var stages [len(p.Stages)][]string
	for _, entry := range entries {
		// "MODE ID STAGE\tPATH"
		at := strings.IndexByte(entry, '\t')
		stage := entry[at-1] - '0'
		stages[stage] = append(stages[stage], entry[:at-2]+entry[at:])
	}
	for stage, records := range stages {
		if stage > 0 && len(records) == 0 {
			continue
		}
		tree, err := p.TreeOf(ctx, "", records)
		if err == nil {
			err = p.saveStage(ctx, stage, tree)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *capturer) saveOperation(ctx context.Context) error {
	var named []string
	gitDir := os.DirFS(p.GitDir)
	for _, root := range operationFiles {
		if !Exists(filepath.Join(p.GitDir, root)) {
			continue
		}
		err := fs.WalkDir(gitDir, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(gitDir, name)
			if err != nil {
				return err
			}
			blob, err := p.Store(ctx, string(content))
			p.Stopped, named = append(p.Stopped, savedFile{Path: name, Blob: blob}), append(named, objectID.FindAllString(string(content), -1)...)
			return err
		})
		if err != nil {
			return err
		}
	}
	// Such as an autostash, or the commits that are yet to be picked.
	found, err := p.Given(strings.Join(named, "\n")).Lines(ctx, "cat-file", "--batch-check=%(objecttype) %(objectname)")
	for _, line := range found {
		if id, ok := strings.CutPrefix(line, "commit "); ok {
			p.reached = append(p.reached, id)
		}
	}
	return err
}

func (p *capturer) commitState(ctx context.Context) (string, error) {
	text, err := json.MarshalIndent(p.state, "", "  ")
	if err != nil {
		return "", err
	}
	blob, err := p.Store(ctx, string(text))
	if err != nil {
		return "", err
	}
	var records []string
	for _, file := range append([]savedFile{{Path: stateFile, Blob: blob}}, p.Stopped...) {
		records = append(records, "100644 "+file.Blob+"\t"+file.Path)
	}
	tree, err := p.TreeOf(ctx, "", records)
	if err != nil {
		return "", err
	}
	return p.committer.CommitTree(ctx, "Branches, stashes and index of parked work", tree, slices.Concat(p.Stages[:], p.reached)...)
}
