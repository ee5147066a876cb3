package projects

import (
	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// applyOrgRules changes whether a shelf takes its organisation's rules. Package orgrules acts on it.
func applyOrgRules(project *gitshelf.Project, setting gitshelf.OrgRules) error {
	switch {
	case setting == "":
		return nil
	case project.Kind != gitshelf.KindShelf:
		return refusal.New(gitshelf.ErrRefused, "a plain project never gets its organisation's rules").Fix("leave that setting out")
	case setting != gitshelf.OrgRulesOn && setting != gitshelf.OrgRulesOff:
		return refusal.Invalid("%.50q is no setting of the organisation's rules", setting).Fix("use on or off")
	}
	project.OrgRules = setting
	return nil
}
