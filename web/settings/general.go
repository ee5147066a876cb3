package settings

import (
	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/web/frame"
)

type generalView struct {
	place
	Usage gitshelf.Usage
}

func registerGeneral(site *frame.Site, group *frame.Group) {
	page := frame.NewPage(group, "general.html", frame.TabSettings, func(r *frame.Request) (generalView, error) {
		usage, err := r.Service.Projects.Usage(r.Context(), r.Call, r.Project.Name)
		return generalView{place: placeOf(r, ""), Usage: usage}, err
	})
	site.Get(projectRoute, page.Show)
	site.Post(projectRoute, page.Form(func(r *frame.Request) (string, error) {
		_, err := r.Service.Projects.Update(r.Context(), r.Call, r.Project.Name, gitshelf.ProjectSettings{
			Authors: gitshelf.AuthorPolicy(r.Field("authors")), SecretScan: gitshelf.SecretScan(r.Field("scan")), DefaultBranch: r.Field("branch"),
		})
		return done(r, err, "", "Saved.")
	}))
}
