package manifest

import (
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// syncOwn gives f a manifest of its own, and makes those below it right.
func (u *update) syncOwn(f *folder) error {
	if f.knownLinked() {
		return nil
	}
	if r, err := u.revise(f); err != nil {
		return err
	} else if r != nil {
		return u.syncRevised(r)
	}
	if err := u.open(f); err != nil {
		return err
	}
	weight, err := u.weigh(f)
	if err != nil {
		return err
	}
	header := folderHeader(f.path)
	if len(header)+len(tableHeader)+weight >= budget {
		return u.split(f)
	}
	rows, err := u.allRows(f)
	if err != nil {
		return err
	}
	if err := u.write(f, header+table(rows), nil); err != nil {
		return err
	}
	return u.clearSubfolders(f)
}

// split lists f's own documents and links to a manifest in each subfolder that
// has any.
func (u *update) split(f *folder) error {
	lines, err := u.linesOf(f)
	if err == nil {
		err = u.syncSubfolders(f)
	}
	if err != nil {
		return err
	}
	text, pages, err := u.paginate(f.path, lines)
	if err != nil {
		return err
	}
	return u.write(f, text, pages)
}

// linesOf returns those of a split folder's items.
func (u *update) linesOf(f *folder) ([]line, error) {
	lines := make([]line, 0, len(f.items))
	for i := range f.items {
		it := &f.items[i]
		l, listed := line{order: orderOf(it.entry)}, true
		var err error
		if it.sub == nil {
			l.row, err = u.row(f, it)
		} else {
			listed, err = u.hasDocuments(it.sub)
		}
		if err != nil {
			return nil, err
		}
		if listed {
			lines = append(lines, l)
		}
	}
	return lines, nil
}

// syncSubfolders gives a manifest to each that has documents.
func (u *update) syncSubfolders(f *folder) error {
	for _, it := range f.items {
		if it.sub == nil {
			continue
		}
		own, err := u.hasDocuments(it.sub)
		if err == nil {
			err = u.sync(it.sub, own)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *update) sync(f *folder, ownManifest bool) error {
	if ownManifest {
		return u.syncOwn(f)
	}
	return u.clear(f)
}

// clear removes every manifest in and below f.
func (u *update) clear(f *folder) error {
	if f.knownInline() {
		return nil
	}
	if err := u.open(f); err != nil {
		return err
	}
	if f.manifest.Name != "" {
		u.edits = append(u.edits, File{Path: f.path + Name})
	}
	if err := u.setPages(f, nil); err != nil {
		return err
	}
	return u.clearSubfolders(f)
}

func (u *update) clearSubfolders(f *folder) error {
	for _, it := range f.items {
		if it.sub == nil {
			continue
		}
		if err := u.clear(it.sub); err != nil {
			return err
		}
	}
	return nil
}

// write gives an open folder that manifest, and those pages and no others.
func (u *update) write(f *folder, text string, pages map[string]string) error {
	u.writeOver(f.manifest, f.path+Name, text)
	return u.setPages(f, pages)
}

// writeOver records an edit unless the present entry has this text.
func (u *update) writeOver(present object.TreeEntry, path, text string) {
	id, known := u.knownIDs[text]
	if !known {
		id = plumbing.ComputeHash(plumbing.BlobObject, []byte(text))
	}
	if present.Mode != filemode.Regular || present.Hash != id {
		u.edits = append(u.edits, File{Path: path, Content: []byte(text)})
	}
}
