package frame

import (
	"cmp"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
)

// Data is the dot of a page's templates.
type Data[View any] struct {
	Chrome
	View View
}

// Chrome is what every page knows beside its own view.
type Chrome struct {
	Tab Tab
	// Refusal is why a form was refused. The layout shows it, Notice and Warning.
	Refusal         *gitshelf.Error
	Notice, Warning string

	request *Request
	group   *Group
}

// Project is the zero value outside a project.
func (c Chrome) Project() gitshelf.Project { return c.request.Project }

// Viewer is who is signed in.
func (c Chrome) Viewer() gitshelf.Identity { return c.request.Call.Identity }

// ViewerName is empty when nobody is signed in.
func (c Chrome) ViewerName() string {
	if c.Viewer().Actor.Token == "" {
		return ""
	}
	return cmp.Or(c.Viewer().Actor.Person.Name, "Admin")
}

// MayWrite reports whether the viewer may change the project's files.
func (c Chrome) MayWrite() bool { return c.request.May(auth.WriteProject) }

// MayManage reports whether the viewer administers the project and its demands.
func (c Chrome) MayManage() bool { return c.request.May(auth.ManageProject) }

// Query is [Request.Query].
func (c Chrome) Query(name string) string { return c.request.Query(name) }

// Here is [Request.Here].
func (c Chrome) Here(pairs ...string) string { return c.request.Here(pairs...) }

// Typed is what a refused form had in a field, and otherwise the fallback, if any.
func (c Chrome) Typed(field string, fallback ...string) string {
	if c.Refusal != nil && c.request.PostForm.Has(field) {
		return c.request.PostForm.Get(field)
	}
	return cmp.Or(fallback...)
}

// Styles are the stylesheets to link to.
func (c Chrome) Styles() []string {
	return slices.Compact(slices.Concat(c.request.base.styles, c.group.styles))
}

// Scripts are the modules to load.
func (c Chrome) Scripts() []string {
	return slices.Compact(slices.Concat(c.request.base.scripts, c.group.scripts))
}

// Favicon is the link to the site's icon.
func (c Chrome) Favicon() string { return c.request.base.links["favicon.svg"] }

// Link is one entry of a navigation.
type Link struct {
	Label, Icon, URL string
	Current          bool
	// Count is shown beside the label unless it is zero.
	Count int64
}

// SiteTabs lead to the pages across projects.
func (c Chrome) SiteTabs() []Link {
	url := c.request.Site.URL
	tabs := []Link{c.link(TabProjects, "Projects", "shelf", url.Projects()), c.link(TabInbox, "Attention", "inbox", url.Inbox())}
	for _, open := range c.request.OpenAttention() {
		tabs[1].Count += int64(open)
	}
	tabs = append(tabs, c.link(TabSearchAll, "Search", "search", url.SearchAll("")))
	if c.request.HasWorkspaces {
		tabs = append(tabs, c.link(TabWorkspaces, "Workspaces", "box", url.Workspaces()))
	}
	return tabs
}

// ProjectTabs lead to the project's pages.
func (c Chrome) ProjectTabs() []Link {
	url, name := c.request.Site.URL, c.Project().Name
	tabs := []Link{
		c.link(TabShelf, "Files", "folder", url.Project(name)),
		c.link(TabTimeline, "Timeline", "pulse", url.Timeline(name)),
		c.link(TabDemands, "Demands", "demand", url.Demands(name)),
	}
	if c.Project().Kind == gitshelf.KindShelf {
		tabs[0].Label, tabs[0].Icon = "Shelf", "shelf"
		tabs = append(tabs, c.link(TabLessons, "Lessons", "lesson", url.Lessons(name)))
	}
	attention := c.link(TabAttention, "Attention", "inbox", url.Attention(name))
	attention.Count = int64(c.request.OpenAttention()[name])
	return append(tabs, attention, c.link(TabSettings, "Settings", "settings", url.Settings(name)))
}

func (c Chrome) link(tab Tab, label, icon, url string) Link {
	return Link{Label: label, Icon: icon, URL: url, Current: tab == c.Tab}
}
