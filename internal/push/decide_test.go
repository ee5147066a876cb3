package push

import (
	"errors"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

var tip, otherTip = odb.ID{1}, odb.ID{2}

// deciding starts a decision on a plain project that has those refs, in order, each at tip.
func deciding(refs ...string) *decision {
	s := &decision{Push: &Push{store: odb.NewStore(odb.NewCache(1<<10), odb.NewFacts(), nil)}, draft: &journal.Draft{}}
	s.draft.Project.Kind, s.draft.Project.DefaultBranch = gitshelf.KindPlain, "main"
	s.judge.Project = s.draft.Project.Project
	s.refs = repo.Refs{}
	for _, ref := range refs {
		s.refs = append(s.refs, journal.Ref{Name: ref, ID: tip})
	}
	return s
}

func TestCheckMovable(t *testing.T) {
	s := deciding("refs/heads/a/b", "refs/heads/main")
	s.created = []string{"refs/heads/new/one"}
	for command, refusal := range map[Command]string{
		{Ref: "refs/heads/main", Old: tip}:      "",
		{Ref: "refs/heads/a/c"}:                 "",
		{Ref: "refs/heads/mainline"}:            "",
		{Ref: "refs/heads/main", Old: otherTip}: "moved while",
		{Ref: "refs/heads/main"}:                "moved while",
		{Ref: "refs/heads/gone", Old: tip}:      "moved while",
		{Ref: "refs/heads/a"}:                   "refs/heads/a/b exists",
		{Ref: "refs/heads/main/sub"}:            "refs/heads/main exists",
		{Ref: "refs/heads/new"}:                 "refs/heads/new/one exists",
		{Ref: "refs/heads/new/one/sub"}:         "refs/heads/new/one exists",
	} {
		if err := s.checkMovable(command); refusal == "" {
			expect.NoError(t, err)
		} else {
			expect.Refused(t, err, gitshelf.ErrConflict, refusal)
		}
	}
}

func TestJudgeAll(t *testing.T) {
	harmless, deleteDefault := Command{Ref: "refs/heads/absent"}, Command{Ref: "refs/heads/main", Old: tip}
	for name, c := range map[string]struct {
		request Request
		// refusals has "" for a command that is accepted.
		refusals []string
	}{
		"each on its own":  {Request{Commands: []Command{harmless, deleteDefault}}, []string{"", "cannot be deleted"}},
		"atomic":           {Request{Commands: []Command{harmless, deleteDefault}, Atomic: true}, []string{"is atomic", "cannot be deleted"}},
		"a missing commit": {Request{Commands: []Command{{Ref: "refs/heads/a", New: otherTip}}}, []string{"does not bring"}},
		"a shallow clone":  {Request{Commands: []Command{{Ref: "refs/heads/a", New: otherTip}}, Shallow: true}, []string{"is shallow"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := deciding("refs/heads/main")
			s.request = c.request
			verdicts := expect.Must(s.judgeAll(t.Context()))
			for i, want := range c.refusals {
				if want == "" {
					expect.NoError(t, verdicts[i].Refusal)
				} else {
					expect.Refused(t, verdicts[i].Refusal, gitshelf.ErrRefused, want)
				}
			}
		})
	}
	s := deciding()
	s.request.Commands = []Command{harmless, harmless}
	if _, err := s.judgeAll(t.Context()); !errors.Is(err, gitshelf.ErrInvalid) {
		t.Errorf("a ref that is named twice gave %v", err)
	}
}

func TestAdoptDefaultBranch(t *testing.T) {
	for _, c := range []struct {
		existing, pushed []string
		want             string
	}{
		{nil, []string{"refs/heads/trunk"}, "trunk"},
		{nil, []string{"refs/heads/fix", "refs/heads/master"}, "master"},
		{nil, []string{"refs/heads/master", "refs/heads/main"}, "main"},
		{nil, []string{"refs/tags/v1"}, "main"},
		{[]string{"refs/heads/main"}, []string{"refs/heads/trunk"}, "main"},
	} {
		s := deciding(c.existing...)
		for _, ref := range c.pushed {
			s.draft.Refs = append(s.draft.Refs, journal.RefChange{Name: ref, New: tip})
		}
		s.adoptDefaultBranch()
		expect.Equal(t, "the default branch", s.draft.Project.DefaultBranch, c.want)
	}
}
