package settings

import (
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/web/frame"
)

type keysView struct {
	place
	Keys []gitshelf.PublicKey
}

func registerKeys(site *frame.Site, group *frame.Group) {
	page := frame.NewPage(group, "keys.html", "", func(r *frame.Request) (view keysView, err error) {
		view.place = placeOf(r, "keys")
		if r.Call.Account != "" {
			view.Keys, err = r.Service.People.Keys(r.Context(), r.Call, wire.Me)
		}
		return view, err
	})
	site.Get(accountRoute+"/keys", page.Show)
	site.Post(accountRoute+"/keys", page.Form(func(r *frame.Request) (string, error) {
		key, err := r.Service.People.AddKey(r.Context(), r.Call, wire.Me, wire.KeyRequest{Name: r.Field("name"), Key: r.Field("key")})
		if strings.Contains(r.Field("key"), "PRIVATE KEY") {
			r.PostForm.Del("key") // so that the refusal does not show it
		}
		return done(r, err, "keys", "Added the key %s.", key.Name)
	}))
	site.Post(accountRoute+"/keys/{id}/remove", page.Form(func(r *frame.Request) (string, error) {
		return done(r, r.Service.People.RemoveKey(r.Context(), r.Call, wire.Me, r.PathValue("id")), "keys", "Removed the key.")
	}))
}
