package publish

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gitshelf/gitshelf/internal/base/durable"
)

// copies maps a sandbox's commits to those that stand for them.
type copies map[string]string

// of returns a commit's copy. One that upstream has stands for itself.
func (c copies) of(id string) string { return cmp.Or(c[id], id) }

// recreate returns the commit to publish, having signed or squashed as the job says.
func (p *push) recreate(up upstream) (tip string, err error) {
	tip = p.header.Commit
	if p.sign == nil && !p.Squash {
		return tip, nil
	}
	commits, err := p.readCommits(tip, up.tips)
	if err != nil {
		return "", err
	}
	made, err := p.publishedCopies(commits, up)
	if err != nil {
		return "", err
	}
	if len(commits) == 0 || made[tip] != "" {
		return made.of(tip), nil
	}
	if p.Squash {
		squashed, err := p.squash(commits, made, up)
		if err == nil {
			p.record.addCopy(tip, squashed)
		}
		return squashed, err
	}
	for _, c := range commits {
		if made[c.id] != "" {
			continue
		}
		if made[c.id], err = p.signCopy(c, made); err != nil {
			return "", err
		}
		p.record.addCopy(c.id, made[c.id])
	}
	return made[tip], nil
}

// publishedCopies returns the copies of commits that upstream has.
func (p *push) publishedCopies(commits []commit, up upstream) (copies, error) {
	var recorded []string
	for _, c := range commits {
		recorded = append(recorded, p.record.Copies[c.id]...)
	}
	present, err := p.git.Commits(recorded...)
	if err != nil {
		return nil, err
	}
	dropped, err := p.git.Walk(present, up.tips)
	if err != nil {
		return nil, err
	}
	isPresent, isDropped := setOf(present), setOf(dropped)
	published := copies{}
	for _, c := range commits {
		for _, id := range p.record.Copies[c.id] {
			if isPresent[id] && !isDropped[id] {
				published[c.id] = id
			}
		}
	}
	return published, nil
}

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// signCopy makes c again on the copies of its parents. A merge of a commit with
// its own copy joins nothing upstream, so there it loses that parent, or vanishes.
func (p *push) signCopy(c commit, made copies) (string, error) {
	original := c.parents
	c.parents = nil
	for i, parent := range original {
		parent = made.of(parent)
		if i > 0 {
			joined, err := p.contains(c.parents[0], parent)
			if err != nil {
				return "", err
			}
			if joined || slices.Contains(c.parents, parent) {
				continue
			}
		}
		c.parents = append(c.parents, parent)
	}
	if len(c.parents) < len(original) {
		return p.storeUnlessEmpty(c)
	}
	return p.store(c)
}

// storeUnlessEmpty returns c's only parent if c changes nothing.
func (p *push) storeUnlessEmpty(c commit) (string, error) {
	if len(c.parents) == 1 {
		if tree, err := p.git.Text(nil, "rev-parse", c.parents[0]+"^{tree}"); err != nil || tree == c.tree {
			return c.parents[0], err
		}
	}
	return p.store(c)
}

const recordFile = "record.json"

// ReadRecord returns the record in a job's folder, for where that does not outlast a suspend.
func ReadRecord(dir string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, recordFile)) }

// AdoptRecord gives a folder what ReadRecord returned, unless it has a record of its own.
func AdoptRecord(dir string, record []byte) error {
	if _, err := ReadRecord(dir); !errors.Is(err, fs.ErrNotExist) || len(record) == 0 {
		return nil
	}
	if err := durable.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, recordFile), record, 0o600)
}
