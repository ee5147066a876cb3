package lessons

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/repo/catalog"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

// Revision is a verdict on a lesson.
type Revision struct {
	Path    string
	Verdict wire.Verdict
	// Draft has a correction's text. Its sources, unless empty, replace the lesson's.
	Draft
	// Reason goes into the commit's message.
	Reason string
	// Seen, unless empty, is the lesson's blob as the caller saw it.
	Seen string
}

// Revised says what became of a lesson.
type Revised struct {
	Saved
	// Sources are what it cites now, and Dropped what it no longer does.
	Sources, Dropped []gitshelf.LessonSource
	// Replaced is the text that a correction or a retirement took away.
	Replaced string
	// Also are the lessons that it had superseded, and that were deleted with it.
	Also []string
}

// Revise confirms, corrects or retires a lesson. History keeps what it was.
func (s *Service) Revise(ctx context.Context, call access.Call, project string, r Revision) (done Revised, err error) {
	verb, known := map[wire.Verdict]string{wire.Confirm: "Confirm", wire.Correct: "Correct", wire.Retire: "Retire"}[r.Verdict]
	switch hasText := strings.TrimSpace(r.Title+r.Text) != ""; {
	case !known:
		return done, refusal.Invalid("%.40q is no verdict on a lesson", r.Verdict).Fix("give confirm, correct or retire")
	case hasText && r.Verdict != wire.Correct:
		return done, refusal.Invalid("only a correction takes a text").Fix("use correct to replace the lesson's text, or give this as the reason")
	}
	done.Saved, err = s.land(ctx, call, project, func(at tip) (request gitshelf.CommitRequest, _ error) {
		l, err := at.asSeen(r.Path, r.Seen)
		if err != nil {
			return request, err
		}
		text, err := at.exactText(l)
		if err != nil {
			return request, err
		}
		request.Message = strings.TrimSpace(verb + " " + l.Path + "\n\n" + r.Reason)
		before, rest := lesson.Split(text)
		if r.Verdict == wire.Retire {
			request.Files = at.deletions(l)
			done = Revised{Replaced: rest}
			for _, file := range request.Files[1:] {
				done.Also = append(done.Also, file.Path)
			}
			return request, nil
		}
		after, newRest, err := at.revised(l, r, before, rest)
		request.Files = []gitshelf.FileEdit{{Path: l.Path, Content: []byte(after.Join(newRest))}}
		done = Revised{Sources: after.Sources, Dropped: dropped(before.Sources, after.Sources)}
		if newRest != rest {
			done.Replaced = rest
		}
		return request, err
	})
	return done, err
}

// exactText has all that the file does, where the catalog's text is cleaned for showing.
func (t tip) exactText(l *catalog.Lesson) (string, error) {
	if shown, err := catalog.Text(t.store, l.Blob, math.MaxInt); shown == "" {
		return "", err
	}
	content, err := t.store.Blob(l.Blob)
	return textfile.WithLF(string(textfile.UTF8(content))), err
}

// withFieldsOf gives a correction the fields of the text that it replaces, but for those that sum that up.
func withFieldsOf(old, corrected string) string {
	if own, _ := frontmatter.Split(corrected); own != "" || strings.HasPrefix(old, "+++") {
		return corrected
	}
	matter, _ := frontmatter.Split(old)
	var kept strings.Builder
	for _, field := range frontmatter.Fields(matter) {
		if !slices.Contains([]string{"title", "summary", "description"}, strings.ToLower(field.Key)) {
			kept.WriteString(field.Source())
		}
	}
	if fields := strings.TrimSpace(kept.String()); fields != "" {
		return "---\n" + fields + "\n---\n" + corrected
	}
	return corrected
}

func (t tip) asSeen(name, seen string) (*catalog.Lesson, error) {
	l, err := t.named(lesson.Unnamed, name)
	if err == nil && seen != "" && seen != l.Blob.String() {
		err = refusal.New(gitshelf.ErrConflict, "%.300q has changed since it was shown", l.Path).Fix("load the page again, and read what it says now")
	}
	return l, err
}

// deletions has the lesson first.
func (t tip) deletions(l *catalog.Lesson) (files []gitshelf.FileEdit) {
	for _, gone := range t.lessons.WithPredecessors(l) {
		files = append(files, gitshelf.FileEdit{Path: gone.Path, Delete: true})
	}
	return files
}

// revised returns the two parts of a lesson after a confirmation or a correction.
func (t tip) revised(l *catalog.Lesson, r Revision, matter lesson.Matter, rest string) (_ lesson.Matter, _ string, err error) {
	if successor := t.lessons.Successor(l.Path); successor != nil {
		return matter, "", refusal.New(gitshelf.ErrConflict, "%.300q is superseded by %.300q", l.Path, successor.Path).Fix("revise that one")
	}
	if len(r.Sources) > 0 {
		if matter.Sources, err = cleanSources(r.Sources); err != nil {
			return matter, "", err
		}
	}
	if r.Verdict == wire.Confirm {
		if strings.TrimSpace(rest) == "" {
			err = refusal.Invalid("%.300q has no UTF-8 text to confirm", l.Path).Fix("correct it or retire it")
		}
		return matter, rest, err
	}
	_, given, corrected, err := r.parts()
	if err != nil {
		return matter, "", err
	}
	if len(given.Sources) > 0 {
		matter.Sources = given.Sources
	}
	// The lesson's own claims stay as they are, also those on lessons that are gone.
	more, err := t.older(l.Path, without(given.Supersedes, matter.Supersedes))
	matter.Supersedes = slices.Concat(matter.Supersedes, without(more, matter.Supersedes))
	return matter, withFieldsOf(rest, corrected), err
}

func without(names, others []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(others, name) })
}

func dropped(before, after []gitshelf.LessonSource) []gitshelf.LessonSource {
	return slices.DeleteFunc(slices.Clone(before), func(old gitshelf.LessonSource) bool {
		return slices.ContainsFunc(after, func(source gitshelf.LessonSource) bool { return source.Path == old.Path })
	})
}
