package settings

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/people"
	"github.com/gitshelf/gitshelf/web/frame"
)

// maxNamedMemberships keeps a notice short.
const maxNamedMemberships = 4

type membersView struct {
	place
	Members []gitshelf.Member
	// OffersLinks says that people need a sign-in link, and that the viewer may make one.
	OffersLinks bool
}

func registerMembers(site *frame.Site, group *frame.Group, route string, tab frame.Tab) {
	page := frame.NewPage(group, "members.html", tab, loadMembers)
	site.Get(route+"/members", page.Show)
	site.Post(route+"/members", page.Form(addMember))
	site.Post(route+"/members/change", page.Form(changeMember))
	site.Post(route+"/members/remove", page.Form(removeMember))
	site.Post(route+"/members/link", page.Form(func(r *frame.Request) (string, error) {
		standing, err := standingOf(r, listedMember(r))
		if err != nil {
			return "", err
		}
		invitation, err := r.Service.People.InvitationLink(r.Context(), r.Call, r.Field("person"))
		if err != nil {
			return "", err
		}
		if strings.HasPrefix(invitation.URL, "/") {
			invitation.URL = r.Header.Get("Origin") + invitation.URL
		}
		view, _ := loadMembers(r) // the link matters more than the list
		view.Shown = &shown{
			What: "sign-in link of " + standing.Name, Secret: invitation.URL,
			Note: "Send it to them alone. It works once, within " + frame.Span(time.Until(invitation.ExpiresAt).Round(time.Minute)) + ". Any earlier link has stopped working.",
		}
		return "", page.Render(r, view)
	}))
}

func loadMembers(r *frame.Request) (membersView, error) {
	members, err := r.Service.People.Members(r.Context(), r.Call, scopeOf(r))
	return membersView{place: placeOf(r, "members"), Members: members, OffersLinks: !r.HasProvider() && people.MayInvite(r.Call) == nil}, err
}

func listedMember(r *frame.Request) wire.MemberRequest {
	return wire.MemberRequest{Person: r.Field("person"), Group: r.PostFormValue("group"), Access: gitshelf.Access(r.Field("access"))}
}

func standingOf(r *frame.Request, who wire.MemberRequest) (people.Standing, error) {
	return r.Service.People.Standing(r.Context(), r.Call, scopeOf(r), who.Person, who.Group)
}

func addMember(r *frame.Request) (string, error) {
	request := wire.MemberRequest{Person: r.Field("who"), Access: gitshelf.Access(r.Field("access"))}
	if r.Field("kind") == "group" {
		request.Person, request.Group = "", r.Field("who")
	}
	standing, err := standingOf(r, request)
	switch {
	case err != nil && !errors.Is(err, gitshelf.ErrNotFound): // A new address is invited.
		return "", err
	case standing.Own != "":
		return "", refusal.New(gitshelf.ErrConflict, "%s is a member already, with %s access, so nothing was changed", standing.Name, standing.Own).
			Fix(`to give them other access, choose it in their row and press "Change"`)
	case err != nil && !r.HasProvider() && people.MayInvite(r.Call) == nil:
		return setMember(r, request, standing, ` To let them in, press "Sign-in link" in their row.`)
	case err != nil && !r.HasProvider():
		return setMember(r, request, standing, " To get in they need a sign-in link, which an admin of the server can make on this page.")
	}
	return setMember(r, request, standing, "")
}

func changeMember(r *frame.Request) (string, error) {
	standing, err := standingOf(r, listedMember(r))
	if err != nil {
		return "", err
	}
	if standing.Own == "" {
		return "", refusal.New(gitshelf.ErrConflict, "%s is no longer a member, so nothing was changed", standing.Name).Fix("add them again, below")
	}
	return setMember(r, listedMember(r), standing, "")
}

func setMember(r *frame.Request, request wire.MemberRequest, before people.Standing, nextStep string) (string, error) {
	member, err := r.Service.People.SetMember(r.Context(), r.Call, scopeOf(r), request)
	if err != nil {
		return "", err
	}
	if others := otherAccess(before); others != "" {
		nextStep = " They also have " + others + "."
	}
	r.Notify("%s has %s access.%s", cmp.Or(member.Group, member.Person.Name), member.Access, nextStep)
	return afterMemberChange(r), nil
}

func removeMember(r *frame.Request) (string, error) {
	// First, since an admin who removes themselves may not ask afterwards.
	who := listedMember(r)
	standing, err := standingOf(r, who)
	if err != nil {
		return "", err
	}
	if err := r.Service.People.RemoveMember(r.Context(), r.Call, scopeOf(r), who.Person, who.Group); err != nil {
		return "", err
	}
	switch others := otherAccess(standing); {
	case others != "":
		r.Warn("Removed %s, who still has %s.", standing.Name, others)
	case who.Group != "":
		r.Notify("Removed %s. Its people keep any access that they have in their own name, or through another group.", standing.Name)
	default:
		r.Notify("Removed %s, who has no access here any more.", standing.Name)
	}
	return afterMemberChange(r), nil
}

// otherAccess lists what someone has beside their own membership, or is empty.
func otherAccess(standing people.Standing) string {
	var sources []string
	if standing.ServerAdmin {
		sources = append(sources, "admin access as an admin of the server")
	}
	for _, member := range standing.Others[:min(len(standing.Others), maxNamedMemberships)] {
		source := fmt.Sprintf("%s access as a member of %s", member.Access, member.Scope)
		if member.Group != "" && member.Group != standing.Name {
			source = fmt.Sprintf("%s access to %s through the group %s", member.Access, member.Scope, member.Group)
		}
		sources = append(sources, source)
	}
	if more := len(standing.Others) - maxNamedMemberships; more > 0 {
		sources = append(sources, frame.Count(int64(more), "more membership"))
	}
	return strings.Join(sources, ", and ")
}

// afterMemberChange spares an admin who has stepped down a page that refuses them.
func afterMemberChange(r *frame.Request) string {
	if r.Project.Name != "" && r.May(auth.ManageProject) || r.MayOn(auth.ManageOrg, auth.Target{Name: scopeOf(r).Org}) {
		return link(r, "members")
	}
	return r.Site.URL.Projects()
}
