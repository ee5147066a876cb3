package odb

// Align calls visit for each name on which the trees do not all agree, in git's
// order, with that name's entry in each tree. A file and a folder of one name
// are separate visits. The slice is reused between visits.
func (s *Store) Align(trees []ID, visit func(name string, entries []Entry) error) error {
	return s.AlignAll(trees, func(Entry) {}, visit)
}

// AlignAll is Align that also passes each entry on which the trees agree to same.
func (s *Store) AlignAll(trees []ID, same func(Entry), visit func(name string, entries []Entry) error) (err error) {
	rests := make([][]Entry, len(trees))
	for i, id := range trees {
		if rests[i], err = s.Tree(id); err != nil {
			return err
		}
	}
	row := make([]Entry, len(trees))
	for {
		shared := sharedStart(rests)
		for _, entry := range rests[0][:shared] {
			same(entry)
		}
		for i := range rests {
			rests[i] = rests[i][shared:]
		}
		var first Entry
		for _, rest := range rests {
			if len(rest) > 0 && (first.Name == "" || compareEntries(rest[0], first) < 0) {
				first = rest[0]
			}
		}
		if first.Name == "" {
			return nil
		}
		for i, rest := range rests {
			row[i] = Entry{}
			if len(rest) > 0 && compareEntries(rest[0], first) == 0 {
				row[i], rests[i] = rest[0], rest[1:]
			}
		}
		if err := visit(first.Name, row); err != nil {
			return err
		}
	}
}

// sharedStart counts the entries with which all the lists start.
func sharedStart(lists [][]Entry) int {
	for at := range lists[0] {
		for _, list := range lists[1:] {
			if at == len(list) || list[at] != lists[0][at] {
				return at
			}
		}
	}
	return len(lists[0])
}
