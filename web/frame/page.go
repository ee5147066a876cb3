package frame

import (
	"bytes"
	"fmt"
	"html/template"
	"net/http"
	"sync"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
)

// Tab is the part of the navigation that a page belongs to.
type Tab string

// The tabs across projects, then those of one.
const (
	TabProjects   Tab = "projects"
	TabSearchAll  Tab = "search-all"
	TabInbox      Tab = "inbox"
	TabWorkspaces Tab = "workspaces"

	TabShelf     Tab = "shelf"
	TabSearch    Tab = "search"
	TabTimeline  Tab = "timeline"
	TabDemands   Tab = "demands"
	TabLessons   Tab = "lessons"
	TabAttention Tab = "attention"
	TabSettings  Tab = "settings"
)

// Page is a template and the function that loads its view. The template defines
// "title" and "content", whose dot is a [Data].
type Page[View any] struct {
	group    *Group
	tab      Tab
	load     func(*Request) (View, error)
	template func() (*template.Template, error)
}

// NewPage declares a page. Its file is parsed at its first use.
func NewPage[View any](group *Group, file string, tab Tab, load func(*Request) (View, error)) *Page[View] {
	return &Page[View]{group: group, tab: tab, load: load, template: sync.OnceValues(func() (*template.Template, error) {
		return group.parse(file)
	})}
}

// Show is the page's Handler.
func (p *Page[View]) Show(r *Request) error {
	if err := r.spend(); err != nil {
		return err
	}
	view, err := p.load(r)
	if err != nil {
		return err
	}
	return p.Render(r, view)
}

// Form is the Handler of one of the page's forms. act returns the link to go on
// to, or "" if it has answered by itself. If it fails, the page is loaded again
// from the form's own URL, and shown with the error and what was typed.
func (p *Page[View]) Form(act func(*Request) (next string, err error)) Handler {
	return func(r *Request) error {
		next, err := "", r.spend()
		if err == nil {
			next, err = act(r)
		}
		switch {
		case err != nil:
			return p.Refuse(r, err)
		case next != "":
			return r.Redirect(next)
		}
		return nil
	}
}

// Refuse shows the page with an error above it.
func (p *Page[View]) Refuse(r *Request, cause error) error {
	view, err := p.load(r)
	if err != nil {
		return cause
	}
	admission.RecordOf(r.Context()).Err = cause
	public, _ := refusal.Public(cause)
	return p.render(r, view, public)
}

// Render shows the page with a view that the caller has loaded.
func (p *Page[View]) Render(r *Request, view View) error { return p.render(r, view, nil) }

// Fragment renders one of the page's named templates, for a script to insert.
func (p *Page[View]) Fragment(r *Request, name string, view View) ([]byte, error) {
	return p.execute(name, Data[View]{Chrome: Chrome{request: r, group: p.group, Tab: p.tab}, View: view})
}

func (p *Page[View]) render(r *Request, view View, refused *gitshelf.Error) error {
	chrome := Chrome{request: r, group: p.group, Tab: p.tab, Refusal: refused, Notice: r.Take(noticeCookie), Warning: r.Take(warningCookie)}
	html, err := p.execute("layout", Data[View]{Chrome: chrome, View: view})
	if err != nil {
		return err
	}
	status := http.StatusOK
	if refused != nil {
		status = routes.StatusOf(refused.Code)
	}
	r.Writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.Writer.WriteHeader(status)
	_, _ = r.Writer.Write(html) // the browser has gone
	return nil
}

func (p *Page[View]) execute(name string, data Data[View]) ([]byte, error) {
	parsed, err := p.template()
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	if err := parsed.ExecuteTemplate(&html, name, data); err != nil {
		return nil, fmt.Errorf("render a page: %w", err)
	}
	return markForms(revealUnseen(html.Bytes())), nil
}

// spend counts a page or a form against the viewer's rate, but not its images.
func (r *Request) spend() error {
	if r.Call.Actor.Token == "" {
		return nil
	}
	return r.Admission.Spend(r.Call.Caller)
}
