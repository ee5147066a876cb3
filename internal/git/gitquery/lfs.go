package gitquery

import "github.com/gitshelf/gitshelf/internal/git/lfspointer"

// LFSObjects lists what the pointers name that tip's history adds to that of
// others. Like git-lfs, it goes by content and reads no attributes.
func (git Git) LFSObjects(tip string, others []string) (objects []lfspointer.Pointer, err error) {
	small, err := git.Walk([]string{tip}, others, "--objects", "--no-object-names",
		"--filter=combine:object:type=blob+blob:limit=1024", "--filter-provided-objects")
	if err != nil || len(small) == 0 {
		return nil, err
	}
	seen := map[lfspointer.Pointer]bool{}
	err = git.Read(small, func(_ string, content []byte) {
		// git-lfs never transfers an empty object.
		if object, ok := lfspointer.Parse(content); ok && object.Size > 0 && !seen[object] {
			seen[object] = true
			objects = append(objects, object)
		}
	})
	return objects, err
}
