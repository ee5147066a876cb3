package activity

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/service/attention"
	"github.com/gitshelf/gitshelf/internal/service/events"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/narrate"
	"github.com/gitshelf/gitshelf/web/paths"
)

const (
	listPage    = 50
	pushesShown = 20
	pathsShown  = 200
)

type demandsView struct {
	State   gitshelf.DemandState
	Tabs    []frame.Link
	Demands []gitshelf.Demand
	Pager   frame.Pager
}

type demandView struct {
	gitshelf.Demand
	Work demandWork
	// Items are its conflicts, proposals and notes that are not resolved.
	Items        []inboxRow
	MoreItems    bool
	Pushes       []row
	Lessons      []lessonRow
	MoreLessons  bool
	Parked       []gitshelf.Ref
	Branches     []gitshelf.PublishedBranch
	PullRequests []gitshelf.PullRequest
	Unverified   bool
	Tokens       liveTokens
}

type liveTokens struct {
	List []gitshelf.Token
	More bool
}

func registerDemands(site *frame.Site, group *frame.Group) {
	const one = paths.ProjectRoute + "/demands/{id}"
	site.Get(paths.ProjectRoute+"/demands", frame.NewPage(group, "demands.html", frame.TabDemands, loadDemands).Show)
	demand := frame.NewPage(group, "demand.html", frame.TabDemands, loadDemand)
	site.Get(one, demand.Show)
	site.Get(one+"/changes", frame.NewPage(group, "changes.html", frame.TabDemands, loadDemandChanges).Show)
	site.Post(one+"/revoke", demand.Form(revokeToken))
	closing := frame.NewPage(group, "demand_close.html", frame.TabDemands, loadClosing)
	site.Get(one+"/close", closing.Show)
	site.Post(one+"/close", closing.Form(closeDemand))
	reverting := frame.NewPage(group, "demand_revert.html", frame.TabDemands, loadReverting)
	site.Get(one+"/revert", reverting.Show)
	site.Post(one+"/revert", reverting.Form(revertDemand))
}

func loadDemands(r *frame.Request) (demandsView, error) {
	state := cmp.Or(gitshelf.DemandState(r.Query("state")), gitshelf.DemandOpen)
	demands, next, err := r.Service.Demands.Recent(r.Context(), r.Call, r.Project.Name, state, r.Paging(listPage))
	return demandsView{State: state, Tabs: stateTabs(r, string(state), "Open", "Closed"), Demands: demands, Pager: r.Pager(next)}, err
}

func loadDemand(r *frame.Request) (view demandView, _ error) {
	demand, err := r.Service.Demands.Get(r.Context(), r.Call, r.Project.Name, r.PathValue("id"))
	if err != nil {
		return view, err
	}
	view.Demand, view.Parked = demand.Demand, demand.Parked
	view.Branches, view.PullRequests, view.Unverified = demand.Branches, demand.PullRequests, demand.Unverified
	if view.Work, err = loadWork(r, demand.ID, browse.PageQuery{}); err != nil {
		return view, err
	}
	if err := view.loadItems(r); err != nil {
		return view, err
	}
	slices.Reverse(demand.Pushes)
	latest, _ := cut(demand.Pushes, pushesShown)
	view.Pushes = newRows(r, latest)
	for i := range view.Pushes {
		view.Pushes[i].Demand = ""
	}
	lessons, more, err := r.Service.Events.Lessons(r.Context(), r.Call, r.Project.Name, demand.ID)
	view.Lessons, view.MoreLessons = lessonRows(r, lessons), more
	if err == nil && r.May(auth.ManageDemands) {
		view.Tokens, err = loadTokens(r, demand.ID)
	}
	return view, err
}

func (v *demandView) loadItems(r *frame.Request) error {
	for _, state := range []gitshelf.AttentionState{gitshelf.AttentionOpen, gitshelf.AttentionPending} {
		filter := attention.Filter{State: state, Demand: v.ID}
		items, next, err := r.Service.Attention.List(r.Context(), r.Call, r.Project.Name, filter, input.Page{Limit: listPage})
		if err != nil {
			return err
		}
		for _, item := range items {
			v.Items = append(v.Items, newInboxRow(attention.InboxItem{AttentionItem: item}))
		}
		v.MoreItems = v.MoreItems || next != ""
	}
	return nil
}

// lessonRow is one file of a lesson, as the demand wrote it.
type lessonRow struct {
	events.LessonFile
	Project, Link, Landing string
	Actor                  gitshelf.Actor
	Time                   time.Time
	// ResolvedBy is who landed it by resolving its conflict, or nil.
	ResolvedBy *gitshelf.Actor
	// More counts the landing's files that have no row. Its last row has it.
	More int
}

func lessonRows(r *frame.Request, lessons []events.Lesson) (rows []lessonRow) {
	for _, lesson := range lessons {
		lesson.Actor.Demand = narrate.Demand(lesson.Event)
		for i, file := range lesson.Files {
			file.Title = cmp.Or(file.Title, path.Base(file.Path))
			shown := lessonRow{LessonFile: file, Project: r.Project.Name, Landing: lesson.Commit, Actor: lesson.Actor, Time: lesson.Time}
			shown.Link = r.Site.URL.Document(r.Project.Name, "", file.Path)
			if file.Gone {
				shown.Link = r.Site.URL.Document(r.Project.Name, lesson.Commit, file.Path)
			}
			if lesson.ResolvedBy != (gitshelf.Actor{}) {
				shown.ResolvedBy = &lesson.ResolvedBy
			}
			if i == len(lesson.Files)-1 {
				shown.More = len(lesson.Paths) - len(lesson.Files)
			}
			rows = append(rows, shown)
		}
	}
	return rows
}

func loadTokens(r *frame.Request, demand string) (liveTokens, error) {
	tokens, next, err := r.Service.Demands.Tokens(r.Context(), r.Call, r.Project.Name, demand, false, input.Page{Limit: listPage})
	return liveTokens{List: tokens, More: next != ""}, err
}

func revokeToken(r *frame.Request) (string, error) {
	if err := r.Service.Demands.RevokeToken(r.Context(), r.Call, r.Project.Name, r.Field("token")); err != nil {
		return "", err
	}
	r.Notify("The token is revoked.")
	return r.Site.URL.Demand(r.Project.Name, r.PathValue("id")), nil
}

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
	var running string
	if len(demand.Sandboxes) > 0 {
		running = " These sandboxes still run, and may save their work once more: " + strings.Join(demand.Sandboxes, ", ") + "."
	}
	r.Notify("The demand is closed, and its tokens are revoked.%s", running)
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
