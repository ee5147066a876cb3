package manifest

import (
	"slices"
	"strings"
)

// sectionNames are the sections that the root always has, in order.
var sectionNames = []string{"rules", "index", "memory", "demand"}

// section is a top-level folder as the root manifest shows it.
type section struct {
	name   string
	folder *folder // nil if the tree lacks it
	weight int
	moved  bool // into a manifest of its own
}

// frame is the section's text without its rows, which come last.
func (s *section) frame() string {
	heading := sectionHeading(s.name)
	switch {
	case s.moved:
		return heading + "\n" + formatLink("", "", s.name) + "\n"
	case s.weight == 0:
		return heading + noDocuments
	default:
		return heading + tableHeader
	}
}

func (s *section) size() int {
	if s.moved {
		return len(s.frame())
	}
	return len(s.frame()) + s.weight
}

func (u *update) syncRoot(root *folder) error {
	if root.knownLinked() {
		return nil
	}
	rows, err := u.directRows(root)
	if err != nil {
		return err
	}
	sections, err := u.sections(root)
	if err != nil {
		return err
	}
	files := rootFiles(rows)
	moveLargest(sections, budget-len(rootHeader)-len(files))

	var out strings.Builder
	out.WriteString(rootHeader)
	for _, s := range sections {
		text, err := u.syncSection(s)
		if err != nil {
			return err
		}
		out.WriteString(text)
	}
	out.WriteString(files)
	return u.write(root, cutRoot(out.String()), nil)
}

// sections weighs the four standard sections, then any other top-level folder.
func (u *update) sections(root *folder) ([]*section, error) {
	var sections []*section
	for _, name := range sectionNames {
		sections = append(sections, &section{name: name})
	}
	for _, it := range root.items {
		if it.sub == nil {
			continue
		}
		weight, err := u.weigh(it.sub)
		if err != nil {
			return nil, err
		}
		s := &section{name: it.entry.Name, folder: it.sub, weight: weight}
		if i := slices.Index(sectionNames, s.name); i >= 0 {
			sections[i] = s
		} else if weight > 0 {
			sections = append(sections, s)
		} else if err := u.clear(it.sub); err != nil {
			return nil, err
		}
	}
	return sections, nil
}

// moveLargest moves sections out, largest first, until they take less than room.
func moveLargest(sections []*section, room int) {
	total := 0
	for _, s := range sections {
		total += s.size()
	}
	largestFirst := slices.Clone(sections)
	slices.SortStableFunc(largestFirst, func(a, b *section) int { return b.weight - a.weight })
	for _, s := range largestFirst {
		if total < room || s.weight == 0 {
			return
		}
		total -= s.size()
		s.moved = true
		total += s.size()
	}
}

// syncSection makes the manifests under s right and returns its part of the root.
func (u *update) syncSection(s *section) (string, error) {
	if s.folder == nil {
		return s.frame(), nil
	}
	if err := u.sync(s.folder, s.moved); err != nil || s.moved {
		return s.frame(), err
	}
	rows, err := u.allRows(s.folder)
	return s.frame() + rows, err
}

// cutRoot holds the root to its budget when the root folder's own entries
// overflow it, which a shelf's layout does not allow. They have nowhere to move.
func cutRoot(text string) string {
	if len(text) < budget {
		return text
	}
	end := strings.LastIndexByte(text[:budget-len(cutNote)-1], '\n')
	return text[:end+1] + cutNote
}
