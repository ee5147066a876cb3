package publish

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// These bound the commits of one push that are read into memory and made again.
const (
	maxCommits     = 10_000
	maxCommitBytes = 64 << 20
)

// commit holds what a copy keeps of a commit object. Its text is never decoded.
type commit struct {
	id, tree string
	parents  []string
	// author is the whole line, after "author ".
	author string
	// extra are whole headers, with their continuation lines.
	extra   []string
	message string
}

// keptHeaders stay true in a copy. Signatures do not, and a header that is not
// known could say anything in the committer's name.
var keptHeaders = []string{"encoding", "mergetag", "change-id"}

// parseCommit reads an object that has passed git's fsck.
func parseCommit(id string, content []byte) commit {
	head, message, _ := strings.Cut(string(content), "\n\n")
	c := commit{id: id, message: message}
	lines := strings.Split(strings.TrimSuffix(head, "\n"), "\n")
	for start, end := 0, 0; start < len(lines); start = end {
		for end = start + 1; end < len(lines) && strings.HasPrefix(lines[end], " "); {
			end++
		}
		// git reads the tree and parents before the author only.
		switch key, value, _ := strings.Cut(lines[start], " "); {
		case slices.Contains(keptHeaders, key):
			c.extra = append(c.extra, strings.Join(lines[start:end], "\n"))
		case c.author != "":
		case key == "tree":
			c.tree = value
		case key == "parent":
			c.parents = append(c.parents, value)
		case key == "author":
			c.author = value
		}
	}
	return c
}

func (c commit) head(committer gitshelf.Person, now time.Time) string {
	lines := []string{"tree " + c.tree}
	for _, parent := range c.parents {
		lines = append(lines, "parent "+parent)
	}
	lines = append(lines, "author "+c.author, fmt.Sprintf("committer %s <%s> %d +0000", committer.Name, committer.Email, now.Unix()))
	for _, header := range c.extra {
		// A merged tag vouches for one parent, by its id.
		tagged, isTag := strings.CutPrefix(header, "mergetag ")
		if !isTag || slices.ContainsFunc(c.parents, func(parent string) bool { return strings.HasPrefix(tagged, "object "+parent+"\n") }) {
			lines = append(lines, header)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// store writes c with the job's committer and signature, and returns its id.
func (p *push) store(c commit) (string, error) {
	head, body := c.head(p.Committer, time.Now()), "\n"+c.message
	if p.sign != nil {
		signature, err := p.sign(strings.NewReader(head + body))
		if err != nil {
			return "", fmt.Errorf("sign commit %s: %w", c.id, err)
		}
		head += "gpgsig " + strings.ReplaceAll(strings.TrimSpace(signature), "\n", "\n ") + "\n"
	}
	return p.write("commit", head+body)
}

// readCommits reads those that tip reaches and others do not, parents first.
func (p *push) readCommits(tip string, others []string) (commits []commit, err error) {
	ids, err := p.git.Walk([]string{tip}, others, "--topo-order", "--reverse", fmt.Sprint("--max-count=", maxCommits+1))
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	sizes, err := p.git.Lines(ids, "cat-file", "--batch-check=%(objectsize)", "--buffer")
	if err != nil {
		return nil, err
	}
	total := 0
	for _, text := range sizes {
		size, _ := strconv.Atoi(text)
		total += size
	}
	if len(ids) > maxCommits || total > maxCommitBytes {
		return nil, refusal.New(gitshelf.ErrTooLarge, "a push can sign or squash %d commits with %d MiB of messages, and the branch has more", maxCommits, maxCommitBytes>>20).
			Fix("combine its commits in the sandbox, with git reset --soft and git commit, and push again")
	}
	err = p.git.Read(ids, func(id string, content []byte) { commits = append(commits, parseCommit(id, content)) })
	return commits, err
}
