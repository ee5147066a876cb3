package shelf

import (
	"cmp"
	"errors"
	"path"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/markup"
	"github.com/gitshelf/gitshelf/web/paths"
)

// place is a path at a ref, with the links that lead on from it.
type place struct {
	// Ref is empty for the default branch.
	Ref, Path string
	// OnBranch says that the ref can be written to, and MayEdit that the viewer may.
	OnBranch, MayEdit bool
	// Inherited says that the path is among the organisation's rules, which only the server writes.
	Inherited bool

	project gitshelf.Project
	url     paths.URLs
}

func placeOf(r *frame.Request) place {
	return place{Ref: r.Query("ref"), Path: strings.Trim(r.PathValue("path"), "/"), project: r.Project, url: r.Site.URL}
}

// look lends the repository of the request's project.
func look(r *frame.Request, do func(browse.Browser) error) error {
	return r.Service.Reads.Serve(r.Context(), r.Call, r.Project.Name, do)
}

func (p *place) checkBranch(r *frame.Request, b browse.Browser) {
	p.OnBranch = p.Ref == "" || !b.Snapshot.Refs().Get("refs/heads/"+strings.TrimPrefix(p.Ref, "refs/heads/")).IsZero()
	if p.RefName() == p.project.DefaultBranch {
		p.Inherited, _ = r.Service.OrgRules.Guards(r.Context(), p.project, p.Path) // a save is judged all the same
	}
	p.MayEdit = p.OnBranch && !p.Inherited && r.May(auth.WriteProject)
}

// At is the same ref at another path.
func (p place) At(path string) place {
	p.Path = path
	return p
}

// On is the same path at another ref.
func (p place) On(ref string) place {
	p.Ref = ref
	return p
}

// Link leads to one of the path's pages, such as "history".
func (p place) Link(page string, pairs ...string) string {
	if page == "tree" && p.Path == "" {
		page = ""
	}
	return p.url.With(p.url.Project(p.project.Name, page, p.Path), append(pairs, "ref", p.Ref)...)
}

// NewLink leads to the form for a new file in this folder.
func (p place) NewLink() string { return p.At("").Link("new", "in", p.Path) }

// BranchesLink leads to the list from which to open this path at another ref.
func (p place) BranchesLink() string { return p.At("").Link("branches", "path", p.Path) }

// IsCommit reports whether the ref is a commit's full id.
func (p place) IsCommit() bool { return plumbing.IsHash(p.Ref) }

// RefName is the ref as a person reads it.
func (p place) RefName() string {
	if p.IsCommit() {
		return p.Ref[:7]
	}
	return cmp.Or(plumbing.ReferenceName(p.Ref).Short(), p.project.DefaultBranch)
}

// Name is the last part of the path, or the project's.
func (p place) Name() string { return path.Base(cmp.Or(p.Path, p.project.Name)) }

// Parent is the folder that holds the path.
func (p place) Parent() place { return p.At(p.Path[:max(strings.LastIndexByte(p.Path, '/'), 0)]) }

// Ancestors are the folders above the path, from the root.
func (p place) Ancestors() []place {
	if p.Path == "" {
		return nil
	}
	return append(p.Parent().Ancestors(), p.Parent())
}

// forMarkup is where the links of a document at this path start.
func (p place) forMarkup() markup.Place {
	return markup.Place{
		Folder: p.Parent().Path, Query: p.url.With("", "ref", p.Ref),
		Pages: p.url.Project(p.project.Name, "doc") + "/", Raw: p.url.Project(p.project.Name, "raw") + "/",
	}
}

// elsewhere is the link to the page that shows what a path turned out to be.
type elsewhere string

func (elsewhere) Error() string { return "the path has another page" }

func redirecting(show frame.Handler) frame.Handler {
	return func(r *frame.Request) error {
		err := show(r)
		if link, ok := errors.AsType[elsewhere](err); ok {
			return r.Redirect(string(link))
		}
		return err
	}
}

// skipped is how many rows the pages before this one hold. What is no such
// number asks for the first page.
func skipped(r *frame.Request) int {
	skip, err := strconv.ParseUint(r.Query("after"), 10, 30)
	if err != nil {
		return 0
	}
	return int(skip)
}
