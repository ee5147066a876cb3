package settings

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/web/frame"
)

// heldField carries a refused form's token to the next try, sealed with its host.
const heldField = "held"

type mirrorsView struct {
	place
	Mirrors []gitshelf.MirrorStatus
	// Editing is the mirror that the form changes. It has no name if the form adds one.
	Editing gitshelf.Mirror
	// HeldToken is the value of heldField.
	HeldToken string
}

func registerMirrors(site *frame.Site, group *frame.Group) {
	page := frame.NewPage(group, "mirrors.html", frame.TabSettings, loadMirrors)
	editor := frame.NewPage(group, "mirrors.html", frame.TabSettings, loadMirror)
	site.Get(projectRoute+"/mirrors", page.Show)
	site.Post(projectRoute+"/mirrors", page.Form(addMirror))
	site.Get(projectRoute+"/mirrors/{mirror}", editor.Show)
	site.Post(projectRoute+"/mirrors/{mirror}", editor.Form(editMirror))
	site.Post(projectRoute+"/mirrors/{mirror}/sync", page.Form(syncMirror))
	site.Post(projectRoute+"/mirrors/{mirror}/remove", page.Form(func(r *frame.Request) (string, error) {
		err := r.Service.Mirrors.Remove(r.Context(), r.Call, r.Project.Name, r.PathValue("mirror"))
		return done(r, err, "mirrors", "Removed the mirror. The remote stays as it is.")
	}))
}

func loadMirrors(r *frame.Request) (mirrorsView, error) {
	mirrors, err := r.Service.Mirrors.List(r.Context(), r.Call, r.Project.Name)
	view := mirrorsView{place: placeOf(r, "mirrors"), Mirrors: mirrors}
	if host, token := heldToken(r); token != "" {
		view.HeldToken = r.SealField(heldField, host+" "+token)
	}
	return view, err
}

// loadMirror shows one mirror alone, above the form that changes it.
func loadMirror(r *frame.Request) (mirrorsView, error) {
	if err := r.Service.Access.Authorize(r.Context(), r.Call, r.Project.Name, auth.ManageProject); err != nil {
		return mirrorsView{}, err
	}
	mirror, err := r.Service.Mirrors.Get(r.Context(), r.Call, r.Project.Name, r.PathValue("mirror"))
	if err != nil {
		return mirrorsView{}, err
	}
	view, err := loadMirrors(r)
	view.Mirrors, view.Editing = []gitshelf.MirrorStatus{mirror}, mirror.Mirror
	return view, err
}

func addMirror(r *frame.Request) (string, error) {
	taken, err := r.Service.Mirrors.Get(r.Context(), r.Call, r.Project.Name, r.Field("name"))
	switch {
	case err == nil:
		return "", refusal.New(gitshelf.ErrConflict, "there is a mirror named %s already", taken.Name).Fix(`choose another name, or press "Edit" on that one`)
	case !errors.Is(err, gitshelf.ErrNotFound):
		return "", err
	}
	request, err := mirrorRequestOf(r)
	if err != nil {
		return "", err
	}
	mirror, err := r.Service.Mirrors.Put(r.Context(), r.Call, r.Project.Name, r.Field("name"), request)
	return mirrorSaved(r, mirror, err)
}

func editMirror(r *frame.Request) (string, error) {
	request, err := mirrorRequestOf(r)
	if err != nil {
		return "", err
	}
	mirror, err := r.Service.Mirrors.Edit(r.Context(), r.Call, r.Project.Name, r.PathValue("mirror"), request)
	return mirrorSaved(r, mirror, err)
}

func mirrorRequestOf(r *frame.Request) (gitshelf.MirrorRequest, error) {
	token, err := tokenOf(r)
	return gitshelf.MirrorRequest{
		URL: r.Field("url"), Credential: r.Field("credential"), KnownHosts: strings.ReplaceAll(r.Field("hosts"), "\r\n", "\n"),
		MirrorSecret: gitshelf.MirrorSecret{Token: token, Username: r.Field("username")},
	}, err
}

func mirrorSaved(r *frame.Request, mirror gitshelf.MirrorStatus, err error) (string, error) {
	switch {
	case err != nil:
		return "", err
	case mirror.State == gitshelf.MirrorSynced:
		r.Notify("Saved the mirror %s. The remote has everything.", mirror.Name)
	case mirror.State == gitshelf.MirrorPending:
		r.Warn("Saved the mirror %s, but its first push has not ended. Reload to see how it went.", mirror.Name)
	default:
		r.Warn("Saved the mirror %s, but it does not work yet. The cause and the fix are below.", mirror.Name)
	}
	return link(r, "mirrors"), nil
}

// tokenOf is the token that was typed, or else the one held from a refused try.
// Nobody can empty that one, so it gives way to any other kind of credential.
func tokenOf(r *frame.Request) (string, error) {
	address, err := repourl.Parse(r.Field("url"))
	takesHeld := err == nil && address.Scheme == repourl.HTTPS && address.Password() == "" && r.Field("credential") == ""
	if r.Field("token") != "" || !takesHeld || r.SealedField(heldField) == "" {
		return r.Field("token"), nil
	}
	if _, token := heldToken(r); token != "" {
		return token, nil
	}
	return "", refusal.Invalid("the token that you typed was for another host, and is not sent to %s", address.Host).
		Fix(`fill in "Token" again, and save`)
}

// heldToken is the token to carry to the next try, and the host that it is for.
// It is dropped when the URL names another. One typed with no valid URL has no host yet.
func heldToken(r *frame.Request) (host, token string) {
	if address, err := repourl.Parse(r.Field("url")); err == nil {
		host = strings.ToLower(address.Host)
	}
	if typed := r.Field("token"); typed != "" {
		return host, typed
	}
	heldFor, token, _ := strings.Cut(r.SealedField(heldField), " ")
	if host != "" && heldFor != "" && host != heldFor {
		return "", ""
	}
	return cmp.Or(heldFor, host), token
}

// syncMirror overwrites a ref only at the value that the page showed.
func syncMirror(r *frame.Request) (string, error) {
	request := gitshelf.MirrorSync{Force: r.Field("ref") != "", Ref: r.Field("ref"), Over: r.Field("over")}
	_, err := r.Service.Mirrors.Sync(r.Context(), r.Call, r.Project.Name, r.PathValue("mirror"), request)
	return done(r, err, "mirrors", "A sync has started. Reload to see how it went.")
}

func lag(seconds float64) string { return frame.Span(time.Duration(seconds * float64(time.Second))) }
