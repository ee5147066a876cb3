package settings

import (
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/web/frame"
)

type mirrorsView struct {
	place
	Mirrors []gitshelf.MirrorStatus
}

func registerMirrors(site *frame.Site, group *frame.Group) {
	page := frame.NewPage(group, "mirrors.html", frame.TabSettings, func(r *frame.Request) (mirrorsView, error) {
		mirrors, err := r.Service.Mirrors.List(r.Context(), r.Call, r.Project.Name)
		return mirrorsView{place: placeOf(r, "mirrors"), Mirrors: mirrors}, err
	})
	site.Get(projectRoute+"/mirrors", page.Show)
	site.Post(projectRoute+"/mirrors", page.Form(putMirror))
	site.Post(projectRoute+"/mirrors/{mirror}/sync", page.Form(syncMirror))
	site.Post(projectRoute+"/mirrors/{mirror}/remove", page.Form(func(r *frame.Request) (string, error) {
		err := r.Service.Mirrors.Remove(r.Context(), r.Call, r.Project.Name, r.PathValue("mirror"))
		return done(r, err, "mirrors", "Removed the mirror. The remote stays as it is.")
	}))
}

func putMirror(r *frame.Request) (string, error) {
	mirror, err := r.Service.Mirrors.Put(r.Context(), r.Call, r.Project.Name, r.Field("name"), gitshelf.MirrorRequest{
		URL: r.Field("url"), Credential: r.Field("credential"), KnownHosts: strings.ReplaceAll(r.Field("hosts"), "\r\n", "\n"),
		MirrorSecret: gitshelf.MirrorSecret{Token: r.Field("token"), Username: r.Field("username")},
	})
	return done(r, err, "mirrors", "Saved the mirror %s.", mirror.Name)
}

// syncMirror overwrites a ref only at the value that the page showed.
func syncMirror(r *frame.Request) (string, error) {
	request := gitshelf.MirrorSync{Force: r.Field("ref") != "", Ref: r.Field("ref"), Over: r.Field("over")}
	_, err := r.Service.Mirrors.Sync(r.Context(), r.Call, r.Project.Name, r.PathValue("mirror"), request)
	return done(r, err, "mirrors", "A sync has started. Reload to see how it went.")
}

func lag(seconds float64) string { return frame.Span(time.Duration(seconds * float64(time.Second))) }
