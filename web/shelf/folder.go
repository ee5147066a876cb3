package shelf

import (
	"errors"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/web/frame"
)

const (
	itemsPerPage    = 100
	itemsPerSection = 6
)

var sectionNames = []string{"rules", "index", "memory", "demand"}

type folderView struct {
	Place place
	// Unborn says that the project has no commit.
	Unborn bool
	Last   *browse.Revision
	// Sections are set at a shelf's root, and Listing then has what is left.
	Sections []listing
	Listing  listing
	Pager    frame.Pager
	Readme   *body
}

type listing struct {
	Place place
	browse.Listing
	// More counts the items that a section leaves out.
	More int
}

func (p *pages) loadFolder(r *frame.Request) (folderView, error) {
	view, skip := folderView{Place: placeOf(r)}, skipped(r)
	var readme browse.Document
	err := look(r, func(b browse.Browser) error {
		view.Place.checkBranch(r, b)
		view.Unborn = view.Place.Ref == "" && b.Snapshot.Refs().Get(b.Snapshot.Head()).IsZero()
		if view.Unborn {
			return nil
		}
		folder, err := open(b, view.Place)
		if err != nil {
			return err
		}
		if folder.Type != gitshelf.EntryFolder {
			return elsewhere(view.Place.Link("doc"))
		}
		if err := p.list(b, &view, folder, skip); err != nil {
			return err
		}
		if name := view.Listing.Readme.Path; name != "" && skip == 0 {
			if readme, err = b.Open(folder.Commit, name); err != nil {
				return err
			}
		}
		view.Last, err = b.LastChange(r.Context(), folder.Commit, folder.Path)
		return err
	})
	if skip+itemsPerPage < view.Listing.Total {
		view.Pager = frame.PagerTo(r, skip+itemsPerPage)
	} else {
		view.Pager = frame.PagerTo(r, 0)
	}
	if readme.Form == browse.FormText {
		view.Readme = new(p.bodyOf(r, view.Place.At(readme.Path), readme, true, 0))
	}
	return view, err
}

// open finds a place. What is missing from a commit may yet be in its history.
func open(b browse.Browser, at place) (browse.Document, error) {
	if _, err := b.Resolve(at.Ref); err != nil {
		return browse.Document{}, err
	}
	found, err := b.Open(at.Ref, at.Path)
	if errors.Is(err, gitshelf.ErrNotFound) {
		err = refusal.New(gitshelf.ErrNotFound, "there is nothing at %.300q in %s", at.Path, at.RefName()).
			Fix("it may have been moved or deleted: look in its folder, or in that folder's history")
	}
	return found, err
}

func (p *pages) list(b browse.Browser, view *folderView, folder browse.Document, skip int) (err error) {
	view.Listing.Place = view.Place
	if view.Listing.Listing, err = b.List(p.memo, folder, skip, itemsPerPage); err != nil {
		return err
	}
	if b.Project.Kind != gitshelf.KindShelf || folder.Path != "" || skip > 0 {
		return nil
	}
	for _, name := range sectionNames {
		section := listing{Place: view.Place.At(name)}
		isSection := func(item browse.Item) bool { return item.Name == name && item.Type == gitshelf.EntryFolder }
		if slices.ContainsFunc(view.Listing.Items, isSection) {
			view.Listing.Items = slices.DeleteFunc(view.Listing.Items, isSection)
			if err := p.fillSection(b, &section, folder.Commit); err != nil {
				return err
			}
		}
		view.Sections = append(view.Sections, section)
	}
	return nil
}

// fillSection leaves the README out of the rows, as it heads the section.
func (p *pages) fillSection(b browse.Browser, section *listing, commit string) error {
	folder, err := b.Open(commit, section.Place.Path)
	if err != nil {
		return err
	}
	if section.Listing, err = b.List(p.memo, folder, 0, itemsPerSection+1); err != nil {
		return err
	}
	items := slices.DeleteFunc(section.Items, func(item browse.Item) bool { return item.Path == section.Readme.Path })
	section.Items = items[:min(len(items), itemsPerSection)]
	section.More = section.Total - len(section.Items)
	if section.Readme.Path != "" {
		section.More--
	}
	return nil
}

func entryIcon(item browse.Item) string {
	switch {
	case item.Type == gitshelf.EntryFolder:
		return "folder"
	case item.Type == gitshelf.EntrySubmodule:
		return "box"
	case item.Type == gitshelf.EntrySymlink:
		return "link"
	case imageType(item.Name) != "":
		return "image"
	}
	return "file"
}

// IsFresh reports whether a shelf's sections are all empty.
func (v folderView) IsFresh() bool {
	return len(v.Sections) > 0 && !slices.ContainsFunc(v.Sections, func(section listing) bool { return len(section.Items) > 0 })
}
