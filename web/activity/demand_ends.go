package activity

import (
	"crypto/sha256"
	"fmt"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/web/frame"
)

type closingView struct {
	gitshelf.Demand
	Tokens liveTokens
}

func loadClosing(r *frame.Request) (closingView, error) {
	demand, err := r.Service.Demands.Get(r.Context(), r.Call, r.Project.Name, r.PathValue("id"))
	if err != nil {
		return closingView{}, err
	}
	tokens, err := loadTokens(r, demand.ID)
	return closingView{Demand: demand.Demand, Tokens: tokens}, err
}

func closeDemand(r *frame.Request) (string, error) {
	demand, err := r.Service.Demands.Close(r.Context(), r.Call, r.Project.Name, r.PathValue("id"))
	if err != nil {
		return "", err
	}
	r.Notify("The demand is closed, and its tokens are revoked.")
	return r.Site.URL.Demand(r.Project.Name, demand.ID), nil
}

type revertingView struct {
	gitshelf.Demand
	Changes                  []pathLink
	Skipped                  []string
	MoreChanges, MoreSkipped int
	// Total counts the files that would change, and Plan stands for all that was shown.
	Total int
	Plan  string
}

func loadReverting(r *frame.Request) (view revertingView, _ error) {
	demand, err := r.Service.Demands.Get(r.Context(), r.Call, r.Project.Name, r.PathValue("id"))
	if err != nil {
		return view, err
	}
	plan, err := r.Service.Demands.Revert(r.Context(), r.Call, r.Project.Name, demand.ID, true)
	view.Demand, view.Total = demand.Demand, len(plan.Paths)
	view.Plan = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", plan.Paths, plan.Skipped)))
	view.Skipped, view.MoreSkipped = cut(plan.Skipped, pathsShown)
	plan.Paths, view.MoreChanges = cut(plan.Paths, pathsShown)
	for _, change := range plan.Paths {
		view.Changes = append(view.Changes, pathLink{change, r.Site.URL.History(r.Project.Name, "", change.Path)})
	}
	return view, err
}

func revertDemand(r *frame.Request) (string, error) {
	view, err := loadReverting(r)
	if err != nil {
		return "", err
	}
	if view.Plan != r.Field("plan") {
		return "", refusal.New(gitshelf.ErrConflict, "the files have changed since you looked, so nothing was reverted").
			Fix("read the list below, and confirm again")
	}
	done, err := r.Service.Demands.Revert(r.Context(), r.Call, r.Project.Name, view.ID, false)
	if err != nil {
		return "", err
	}
	r.Notify("Reverted %s.", frame.Count(int64(len(done.Paths)), "file"))
	return r.Site.URL.Demand(r.Project.Name, view.ID), nil
}
