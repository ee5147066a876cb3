package importer

import (
	"context"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// The author and committer of the commits that move or adopt files.
const (
	moverName  = "gitshelf import"
	moverEmail = "import@gitshelf.invalid"
)

const serverMain = serverHeads + "main"

// pushShelf lands the source's branch on main, under the folder into unless that is "".
func (t transfer) pushShelf(ctx context.Context, into string) (int, error) {
	if err := t.fetch(ctx, "main"); err != nil {
		return 0, err
	}
	commit, err := t.git.Run(ctx, "rev-parse", "--verify", "HEAD^{commit}")
	if err == nil && into != "" {
		commit, err = t.move(ctx, commit, into)
	}
	if err != nil || t.isAncestor(ctx, commit, serverMain) {
		return 0, err
	}
	err = t.push(ctx, commit+":refs/heads/main")
	return 1, usergit.Explain(err, refusal.New(gitshelf.ErrRefused, "%s did not take the import", t.project.Name).
		Fix("mend what the server says above and run the command again; to host a repository as it is, import it under a new name with --kind plain"))
}

// move returns a commit on top of tip that has tip's files under folder.
func (t transfer) move(ctx context.Context, tip, folder string) (string, error) {
	subject := "Move the imported files into " + text.Line(folder) + "/"
	earlier, earlierTip, err := t.earlierMove(ctx, tip, subject)
	if err != nil {
		return "", err
	}
	if earlierTip != "" && t.isAncestor(ctx, tip, earlierTip) {
		return earlier, nil
	}
	tree, err := t.nest(ctx, tip, folder)
	if err != nil {
		return "", err
	}
	// With the earlier move as merge base, the server sees just what the
	// source has changed since, and need not guess at renames.
	return t.commit(ctx, tree, subject, tip, earlier)
}

// commit makes one in the importer's own name. It passes over an empty parent.
func (t transfer) commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return t.git.WithEnv(
		"GIT_AUTHOR_NAME="+moverName, "GIT_AUTHOR_EMAIL="+moverEmail,
		"GIT_COMMITTER_NAME="+moverName, "GIT_COMMITTER_EMAIL="+moverEmail,
	).Run(ctx, append(args, tree)...)
}

// earlierMove finds the latest commit in main that moved this same history
// into the same folder, and the source's tip at that time.
func (t transfer) earlierMove(ctx context.Context, tip, subject string) (move, movedTip string, err error) {
	moves, err := t.ownCommits(ctx, subject)
	for _, ids := range moves {
		if len(ids) > 1 {
			if _, related := t.git.Ask(ctx, "merge-base", ids[1], tip); related {
				return ids[0], ids[1], nil
			}
		}
	}
	return "", "", err
}

// ownCommits returns the importer's commits in main that have a subject, the
// latest first. Each is its id and then its parents'.
func (t transfer) ownCommits(ctx context.Context, subject string) (commits [][]string, _ error) {
	log, err := t.git.Run(ctx, "rev-list", "--topo-order", "--fixed-strings", "--committer=<"+moverEmail+">",
		"--no-commit-header", "--format=%H %P%x00%s", serverMain, "--")
	for line := range strings.SplitSeq(log, "\n") {
		if header, found, _ := strings.Cut(line, "\x00"); found == subject {
			commits = append(commits, strings.Fields(header))
		}
	}
	return commits, err
}

// nest returns a tree that holds commit's tree at folder.
func (t transfer) nest(ctx context.Context, commit, folder string) (string, error) {
	tree, err := t.git.Run(ctx, "rev-parse", "--verify", commit+"^{tree}")
	for _, name := range slices.Backward(strings.Split(folder, "/")) {
		if err != nil {
			break
		}
		tree, err = t.git.WithInput("040000 tree "+tree+"\t"+name+"\x00").Run(ctx, "mktree", "-z")
	}
	return tree, err
}
