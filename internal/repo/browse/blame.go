package browse

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/repo/linediff"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// MaxBlameLines is the longest file that is blamed.
const MaxBlameLines = 10_000

// maxWaitingTexts bounds memory where many branches changed one file. Further
// suspects read their text again when they are tried.
const maxWaitingTexts = 2

// version is a file as one commit has it.
type version struct {
	commit odb.ID
	path   string
}

// Blame gives, for each line of a text, the commit that wrote it. That is the
// zero id where the search ended too soon. The result must not be changed.
func (b Browser) Blame(ctx context.Context, memo *Memo, document Document) ([]odb.ID, error) {
	start, err := b.node(ctx, document.Commit)
	if err != nil {
		return nil, err
	}
	lines := linediff.Split(document.Text)
	bl := blamer{walker: b.walker(ctx, math.MaxInt), memo: memo, result: make([]odb.ID, len(lines))}
	all := make([]blamedLine, len(lines))
	for i := range all {
		all[i] = blamedLine{i, i}
	}
	if err = bl.suspect(start, document.Path, lines, all); err == nil && len(bl.queue) > 0 {
		key := bl.queue[0].version()
		if err = bl.run(); err == nil {
			memo.blames.Add(key, bl.result)
		}
	}
	if errors.Is(err, errTired) {
		err = nil
	}
	return bl.result, err
}

// blamedLine is a line's index in the blamed file and in a suspect's version.
type blamedLine struct{ final, here int }

// suspect is a commit that has some lines, and wrote those that no parent has.
type suspect struct {
	commit *odb.Node
	path   string
	// text is nil when it was not kept.
	text  []string
	lines []blamedLine
}

func (s *suspect) version() version { return version{s.commit.ID, s.path} }

type blamer struct {
	*walker
	memo   *Memo
	queue  []*suspect
	result []odb.ID
}

func (b *blamer) suspect(commit *odb.Node, path string, text []string, lines []blamedLine) (err error) {
	if len(lines) == 0 {
		return nil
	}
	if commit, err = b.skip(commit, path); err != nil {
		return err
	}
	s := &suspect{commit, path, text, lines}
	if at := slices.IndexFunc(b.queue, func(other *suspect) bool { return other.version() == s.version() }); at >= 0 {
		b.queue[at].lines = append(b.queue[at].lines, lines...)
		return nil
	}
	if len(b.queue) >= maxWaitingTexts {
		s.text = nil
	}
	b.queue = append(b.queue, s)
	return nil
}

// run takes the newest suspect first, so that each is tried once.
func (b *blamer) run() error {
	for len(b.queue) > 0 {
		newest := 0
		for i, s := range b.queue {
			if s.commit.IsNewerThan(b.queue[newest].commit) {
				newest = i
			}
		}
		s := b.queue[newest]
		b.queue = slices.Delete(b.queue, newest, newest+1)
		if err := b.try(s); err != nil {
			return err
		}
	}
	return nil
}

func (b *blamer) try(s *suspect) error {
	if known, ok := b.memo.blames.Get(s.version()); ok {
		for _, line := range s.lines {
			b.result[line.final] = known[line.here]
		}
		return nil
	}
	file, err := b.entry(s.commit, s.path)
	if err != nil {
		return err
	}
	earlier := make([]odb.Entry, len(s.commit.Parents))
	for i, parent := range s.commit.Parents {
		if earlier[i], err = b.entry(parent, s.path); err != nil {
			return err
		} else if earlier[i].Hash == file.Hash {
			return b.suspect(parent, s.path, s.text, s.lines)
		}
	}
	paths := make([]string, len(earlier))
	for i, parent := range s.commit.Parents {
		if paths[i], earlier[i], err = b.formerFile(parent, s.commit, s.path); err != nil {
			return err
		} else if earlier[i].Hash == file.Hash {
			return b.suspect(parent, paths[i], s.text, s.lines)
		}
	}
	if s.text == nil {
		content, err := b.browser.content(file, maxTextBytes)
		if err != nil {
			return err
		}
		s.text = linediff.Split(content.Text)
	}
	for i, parent := range s.commit.Parents {
		if err := b.passOn(s, parent, paths[i], earlier[i]); err != nil {
			return err
		}
	}
	for _, line := range s.lines {
		b.result[line.final] = s.commit.ID
	}
	return nil
}

// passOn hands the parent those of the suspect's lines that its file has too.
func (b *blamer) passOn(s *suspect, parent *odb.Node, path string, file odb.Entry) error {
	if len(s.lines) == 0 || !file.Mode.IsFile() {
		return nil
	}
	if err := b.check(); err != nil {
		return err
	}
	content, err := b.browser.content(file, maxTextBytes)
	if err != nil || content.Form == FormOversize || strings.Count(content.Text, "\n") > maxDiffLines {
		s.lines = nil // unknown, rather than wrong
		return err
	}
	text := linediff.Split(content.Text)
	matches := linediff.Match(text, s.text)
	var passed, kept []blamedLine
	for _, line := range s.lines {
		if there := matches[line.here]; there == linediff.New {
			kept = append(kept, line)
		} else {
			passed = append(passed, blamedLine{line.final, there})
		}
	}
	s.lines = kept
	return b.suspect(parent, path, text, passed)
}
