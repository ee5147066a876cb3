package shelf

import (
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

var objectID = regexp.MustCompile(`\b[0-9a-f]{7,40}\b`)

// capturer gathers a checkout's state. The same state gives the same commit.
type capturer struct {
	*checkout
	state
	committer gitCommand
	head      string
	// reached are the commits that the state names.
	reached []string
}

func (c *checkout) capture(ctx context.Context) (string, error) {
	const name, email = "gitshelf", "parked@gitshelf.invalid"
	p := capturer{checkout: c, state: state{Version: stateVersion}, head: c.resolve(ctx, "HEAD")}
	date := "@0 +0000"
	p.Head = c.ask(ctx, "symbolic-ref", "--quiet", "HEAD")
	if p.Head == "" {
		p.Head = p.head
	}
	if p.head != "" {
		date = "@" + c.ask(ctx, "log", "-1", "--no-show-signature", "--format=%ct +0000", p.head, "--")
	}
	p.committer = c.with("GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL="+email, "GIT_AUTHOR_DATE="+date,
		"GIT_COMMITTER_NAME="+name, "GIT_COMMITTER_EMAIL="+email, "GIT_COMMITTER_DATE="+date)
	p.Rewritten, _ = c.rewritten(ctx)
	for _, step := range []func(context.Context) error{p.checkNested, p.saveRefs, p.saveStashes, p.saveIndex, p.saveOperation} {
		if err := step(ctx); err != nil {
			return "", err
		}
	}
	stateCommit, err := p.commitState(ctx)
	if err != nil {
		return "", err
	}
	files, err := c.workingTree(ctx)
	if err != nil {
		return "", err
	}
	return p.committer.commitTree(ctx, "Parked work\n\nBring it back with gitshelf-sandbox unpark.", files, p.head, stateCommit)
}

// checkNested refuses a repository within the checkout, of which git would keep only a link.
func (p *capturer) checkNested(ctx context.Context) error {
	uncommitted, err := p.uncommitted(ctx)
	if err != nil {
		return err
	}
	committed, err := p.records(ctx, "log", "--format=", "--no-show-signature", "--name-only", "--ignore-submodules=none", "-z", "--all", "--not", "--remotes="+p.remote)
	for _, name := range slices.Concat(uncommitted, committed) {
		if name != "" && exists(filepath.Join(p.dir, name, ".git")) {
			return fmt.Errorf("%q is a git repository of its own", name)
		}
	}
	return err
}

func (p *capturer) saveRefs(ctx context.Context) error {
	lines, err := p.lines(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(objecttype) %(upstream)")
	for _, line := range lines {
		fields := strings.Split(line, " ")
		ref := savedRef{Name: fields[0], ID: fields[1], Upstream: fields[3]}
		if !isWork(ref.Name) {
			continue
		}
		commit := ref.ID
		if fields[2] != "commit" {
			text, err := p.output(ctx, "cat-file", "tag", ref.ID)
			if commit = p.resolve(ctx, ref.ID+"^{commit}"); err != nil || !strings.HasPrefix(text, "object "+commit+"\n") {
				return fmt.Errorf("%s names neither a commit nor a tag of one", ref.Name)
			}
			ref.Tag = []byte(text)
		}
		p.Refs, p.reached = append(p.Refs, ref), append(p.reached, commit)
	}
	return err
}

func (p *capturer) saveStashes(ctx context.Context) (err error) {
	p.Stashes, err = p.stashes(ctx)
	for _, s := range p.Stashes {
		p.reached = append(p.reached, s.ID)
	}
	return err
}

func (g gitCommand) stashes(ctx context.Context) (stashes []stash, err error) {
	lines, err := g.lines(ctx, "stash", "list", "--format=%H %gs")
	for _, line := range slices.Backward(lines) {
		id, message, _ := strings.Cut(line, " ")
		stashes = append(stashes, stash{ID: id, Message: message})
	}
	return stashes, err
}

func (p *capturer) saveIndex(ctx context.Context) error {
	entries, err := p.records(ctx, "ls-files", "--stage", "-z")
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
		tree, err := p.treeOf(ctx, "", records)
		if err == nil {
			p.Stages[stage], err = p.committer.commitTree(ctx, fmt.Sprint("Stage ", stage, " of the index"), tree, p.head)
		}
		if err != nil {
			return err
		}
	}
	announced, err := p.records(ctx, "diff", "--name-only", "--no-renames", "--diff-filter=A", "-z")
	for _, name := range announced {
		p.IntentToAdd = append(p.IntentToAdd, []byte(name))
	}
	return err
}

func (p *capturer) saveOperation(ctx context.Context) error {
	var named []string
	gitDir := os.DirFS(p.gitDir)
	for _, root := range operationFiles {
		if !exists(filepath.Join(p.gitDir, root)) {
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
			blob, err := p.store(ctx, string(content))
			p.Operation, named = append(p.Operation, savedFile{Path: name, Blob: blob}), append(named, objectID.FindAllString(string(content), -1)...)
			return err
		})
		if err != nil {
			return err
		}
	}
	// Such as an autostash, or the commits that are yet to be picked.
	found, err := p.given(strings.Join(named, "\n")).lines(ctx, "cat-file", "--batch-check=%(objecttype) %(objectname)")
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
	blob, err := p.store(ctx, string(text))
	if err != nil {
		return "", err
	}
	var records []string
	for _, file := range append([]savedFile{{Path: stateFile, Blob: blob}}, p.Operation...) {
		records = append(records, "100644 "+file.Blob+"\t"+file.Path)
	}
	tree, err := p.treeOf(ctx, "", records)
	if err != nil {
		return "", err
	}
	return p.committer.commitTree(ctx, "Branches, stashes and index of parked work", tree, slices.Concat(p.Stages[:], p.reached)...)
}
