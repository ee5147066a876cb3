package lessons

import (
	"context"
	"math"
	"path"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/repo/catalog"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

// maxRuleBytes is the longest lesson that is shown whole, and so can be promoted. All rules together may take little more in an agent.
const maxRuleBytes = 16 << 10

// Promote moves a lesson to rules/, which makes an agent's words an instruction. So only a
// person may, and only with the blob that they read. Saved is about the rule.
func (s *Service) Promote(ctx context.Context, call access.Call, project, name, seen string) (Saved, error) {
	if _, err := s.Access.OpenForPerson(ctx, call, project, "promote a lesson to a rule"); err != nil {
		return Saved{}, err
	}
	if seen == "" {
		return Saved{}, refusal.Invalid("the request does not say which text you read").Fix("promote it from the Lessons page")
	}
	return s.land(ctx, call, project, func(at tip) (request gitshelf.CommitRequest, _ error) {
		l, err := at.asSeen(name, seen)
		if err != nil {
			return request, err
		}
		text, err := catalog.Text(at.store, l.Blob, math.MaxInt)
		if err != nil {
			return request, err
		}
		if text = asRule(text); text == "" {
			return request, refusal.Invalid("%.300q has no text, or more than the %d bytes that a rule can take", l.Path, maxRuleBytes).
				Fix("edit it first, down to what every agent must do")
		}
		stem := strings.TrimSuffix(path.Base(l.Path), path.Ext(l.Path))
		rulePath, err := at.freePath(strings.TrimSuffix(rule.Folder, "/"), fileName(stem), []byte(text))
		for _, imported := range rule.Imports(rulePath, text) {
			// It would be an instruction too, which nobody was shown.
			if entry, _ := at.store.Find(at.tree, imported); odb.IsRegular(entry) && !rule.Instructs(imported) {
				return request, refusal.New(gitshelf.ErrRefused, "as a rule, %.300q would pull in %.300q", l.Path, imported).
					Fix("edit the lesson first, and take the @ from before that name")
			}
		}
		request.Message = "Promote " + l.Path + " to a rule"
		request.Files = append([]gitshelf.FileEdit{{Path: rulePath, Content: []byte(text)}}, at.deletions(l)...)
		return request, err
	})
}

// asRule returns the text that a promotion would write, or "" if there can be none.
func asRule(text string) string {
	_, text = lesson.Split(text)
	if len(text) > maxRuleBytes || rule.Parse(rule.Folder+"new.md", []byte(text)).Kind == rule.None {
		return ""
	}
	return text
}
