package manifest

import (
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// syncOwn gives f a manifest of its own, and makes those below it right.
func (u *update) syncOwn(f *folder) error {
	if f.knownLinked() {
		return nil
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
		return u.split(f, header)
	}
	rows, err := u.allRows(f)
	if err != nil {
		return err
	}
	u.write(f, header+table(rows))
	return u.clearSubfolders(f)
}

// split lists f's own documents and links to a manifest in each subfolder that
// has any.
func (u *update) split(f *folder, header string) error {
	rows, err := u.directRows(f)
	if err != nil {
		return err
	}
	var linked []string
	for _, it := range f.items {
		if it.sub == nil {
			continue
		}
		own, err := u.hasDocuments(it.sub)
		if err != nil {
			return err
		}
		if err := u.sync(it.sub, own); err != nil {
			return err
		}
		if own {
			linked = append(linked, it.entry.Name)
		}
	}
	u.write(f, header+table(rows)+subfolderLinks(f.path, linked))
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

// write records an edit unless f already holds this manifest.
func (u *update) write(f *folder, text string) {
	content := []byte(text)
	if f.manifest.Mode != filemode.Regular || f.manifest.Hash != plumbing.ComputeHash(plumbing.BlobObject, content) {
		u.edits = append(u.edits, File{Path: f.path + Name, Content: content})
	}
}
