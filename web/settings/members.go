package settings

import (
	"cmp"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/web/frame"
)

type membersView struct {
	place
	Members []gitshelf.Member
}

func registerMembers(site *frame.Site, group *frame.Group, route string, tab frame.Tab) {
	page := frame.NewPage(group, "members.html", tab, func(r *frame.Request) (membersView, error) {
		members, err := r.Service.People.Members(r.Context(), r.Call, scopeOf(r))
		return membersView{place: placeOf(r, "members"), Members: members}, err
	})
	site.Get(route+"/members", page.Show)
	site.Post(route+"/members", page.Form(setMember))
	site.Post(route+"/members/remove", page.Form(removeMember))
}

// setMember takes a listed member's person or group, or a new one's kind and who.
func setMember(r *frame.Request) (string, error) {
	request := wire.MemberRequest{Person: r.Field("person"), Group: r.PostFormValue("group"), Access: gitshelf.Access(r.Field("access"))}
	switch r.Field("kind") {
	case "person":
		request.Person = r.Field("who")
	case "group":
		request.Group = r.Field("who")
	}
	member, err := r.Service.People.SetMember(r.Context(), r.Call, scopeOf(r), request)
	if err != nil {
		return "", err
	}
	r.Notify("%s has %s access.", cmp.Or(member.Group, member.Person.Name), member.Access)
	return afterMemberChange(r), nil
}

func removeMember(r *frame.Request) (string, error) {
	if err := r.Service.People.RemoveMember(r.Context(), r.Call, scopeOf(r), r.Field("person"), r.PostFormValue("group")); err != nil {
		return "", err
	}
	r.Notify("Removed the member.")
	return afterMemberChange(r), nil
}

// afterMemberChange spares an admin who has stepped down a page that refuses them.
func afterMemberChange(r *frame.Request) string {
	if r.Project.Name != "" && r.May(auth.ManageProject) || r.MayOn(auth.ManageOrg, auth.Target{Name: scopeOf(r).Org}) {
		return link(r, "members")
	}
	return r.Site.URL.Projects()
}
