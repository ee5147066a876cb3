package contract

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/gitshelf/gitshelf"
)

func TestCreateProject_isSafeToRepeat(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		first := f.create("Acme/Web", "")
		if first.Name != "acme/web" || first.Kind != gitshelf.KindShelf || first.DefaultBranch != "main" ||
			first.Authors != gitshelf.AuthorsEnforce || first.UID == "" || first.CreatedAt.IsZero() {
			f.Errorf("created %+v", first)
		}
		if again := f.create("acme/web", gitshelf.KindShelf); again.UID != first.UID || again.Seq != first.Seq {
			f.Errorf("a repeat gave %+v, want %+v", again, first)
		}
		found, err := f.repo.Project(f.Context(), "ACME/web")
		if err != nil || found.UID != first.UID {
			f.Errorf("found %+v, %v", found, err)
		}
	})
}

func TestCreateProject_refusals(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		for request, code := range map[gitshelf.ProjectRequest]gitshelf.Code{
			{Name: app, Kind: gitshelf.KindPlain}: gitshelf.ErrConflict,
			{Name: "acme/web", Kind: "wiki"}:      gitshelf.ErrInvalid,
			{Name: ""}:                            gitshelf.ErrInvalid,
			{Name: "acme"}:                        gitshelf.ErrInvalid,
			{Name: "acme/a/b"}:                    gitshelf.ErrInvalid,
			{Name: "acme/.."}:                     gitshelf.ErrInvalid,
			{Name: "acme/a b"}:                    gitshelf.ErrInvalid,
		} {
			f.refused(request.Name, failure(f.repo.CreateProject(f.Context(), request)), code)
		}
	})
}

func TestListProjects_givesTheLiveOnesByName(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		for _, name := range []string{"zeta/z", "acme/gone", "able/a"} {
			f.create(name, gitshelf.KindPlain)
		}
		f.ok(f.repo.DeleteProject(f.Context(), "acme/gone"))
		projects, err := f.repo.ListProjects(f.Context())
		f.ok(err)
		var names []string
		for _, project := range projects {
			names = append(names, project.Name)
		}
		if want := []string{"able/a", app, "zeta/z"}; !slices.Equal(names, want) {
			f.Errorf("listed %q, want %q", names, want)
		}
	})
}

func TestDeleteProject_freesTheNameAndStopsItsTokens(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		old, agent := f.project(), f.as(f.mint("d1").Token)
		f.commit("", edit("rules/old.md", "old"))
		f.ok(f.repo.DeleteProject(f.Context(), app))
		f.refused("the deleted project", failure(f.repo.Project(f.Context(), app)), gitshelf.ErrNotFound)
		if f.create(app, "").UID == old.UID {
			f.Error("the new project has the old one's uid")
		}
		f.refused("an old file", failure(f.repo.ReadFile(f.Context(), app, "", "rules/old.md")), gitshelf.ErrNotFound)
		f.refused("an old token", failure(agent.Project(f.Context(), app)), gitshelf.ErrUnauthenticated)
	})
}

// callEachMethod returns the errors of every method that names a project.
func callEachMethod(ctx context.Context, repo gitshelf.ProjectRepository, project string) map[string]error {
	errs := map[string]error{
		"Project":       failure(repo.Project(ctx, project)),
		"ReadFile":      failure(repo.ReadFile(ctx, project, "", "MANIFEST.md")),
		"ListFiles":     failure(repo.ListFiles(ctx, project, "", "")),
		"Commit":        failure(repo.Commit(ctx, project, change("", edit("rules/a.md", "a")))),
		"CreateToken":   failure(repo.CreateToken(ctx, project, gitshelf.TokenRequest{Demand: "d1", Access: gitshelf.AccessRead})),
		"RevokeToken":   repo.RevokeToken(ctx, project, "absent"),
		"DeleteProject": repo.DeleteProject(ctx, project),
		"WatchEvents":   nil,
	}
	for _, err := range repo.WatchEvents(ctx, project, 0) {
		errs["WatchEvents"] = err
		break
	}
	return errs
}

func TestEachMethod_refusesAnUnknownProject(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		for _, project := range []string{"acme/absent", "acme", "acme/app/x", "acme/a b"} {
			for method, err := range callEachMethod(f.Context(), f.repo, project) {
				f.refused(method+" of "+project, err, gitshelf.ErrNotFound)
			}
		}
	})
}

func TestCommit_withAnEndedContextWritesNothing(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		before := f.project().Seq
		ctx, cancel := context.WithCancel(f.Context())
		cancel()
		_, err := f.repo.Commit(ctx, app, change("", edit("rules/a.md", "a")))
		if !errors.Is(err, context.Canceled) || f.project().Seq != before {
			f.Errorf("got %v, and the sequence went from %d to %d", err, before, f.project().Seq)
		}
	})
}
