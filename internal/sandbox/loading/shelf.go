package loading

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/quote"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// maxReadBytes bounds the memory of a load, and the room that skills take in HOME.
const maxReadBytes = 64 << 20

// shelf is what one commit has for agents.
type shelf struct {
	always, scoped, onRequest []shelfRule
	skills                    []skill
	unread                    []unread
	// plan has no path if the demand has none.
	plan plan
	// demandFiles are the others in the demand's folder.
	demandFiles []string
}

type shelfRule struct {
	rule.Rule
	path string
}

// unread is a file that should have been loaded. why reads on from "it".
type unread struct{ path, why string }

const isSymlink = "is a symbolic link"

type plan struct{ path, origin, text string }

type entry struct {
	path, mode, id string
	size           int
}

const symlinkMode, executableMode = "120000", "100755"

// readShelf is given the folder of the clone that git runs in.
func readShelf(git gitquery.Git, clone, commit, demand string) (found shelf, err error) {
	entries, err := listTree(git, "-r", commit, "--", "AGENTS.md", "CLAUDE.md", rule.Folder)
	if err != nil {
		return found, err
	}
	var names []string
	for _, e := range entries {
		names = append(names, e.path)
	}
	skills := rule.FindSkills(names)
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		return path.Base(e.path) == "MANIFEST.md" || !rule.Candidate(e.path) && skills.Of(e.path) == ""
	})
	// Rules come before skills, which may be large.
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(skills.Of(a.path), skills.Of(b.path)) })
	entries, contents, err := found.readFiles(git, clone, entries)
	if err != nil {
		return found, err
	}
	for _, e := range entries {
		if folder := skills.Of(e.path); folder != "" {
			found.addToSkill(folder, e, contents[e.id])
		} else {
			found.addRule(e.path, contents[e.id])
		}
	}
	found.finishSkills()
	return found, found.readDemand(git, commit, demand)
}

func listTree(git gitquery.Git, args ...string) (entries []entry, _ error) {
	listing, err := git.Text(nil, append([]string{"ls-tree", "-z", "--long"}, args...)...)
	for record := range strings.SplitSeq(listing, "\x00") {
		// "MODE TYPE ID SIZE\tPATH", with a dash for a folder's size.
		head, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(head); len(fields) == 4 {
			size, _ := strconv.Atoi(fields[3])
			entries = append(entries, entry{path: name, mode: fields[0], id: fields[2], size: size})
		}
	}
	return entries, err
}

// readFiles returns the entries that it read, and their contents by id.
func (s *shelf) readFiles(git gitquery.Git, clone string, entries []entry) (read []entry, contents map[string][]byte, _ error) {
	var ids []string
	room := maxReadBytes
	for _, e := range entries {
		switch {
		case e.mode == symlinkMode && e.path == "CLAUDE.md" && linksToAgentsFile(git, e):
		case e.mode == symlinkMode:
			// It could make a rule of a lesson.
			s.unread = append(s.unread, unread{e.path, isSymlink})
		case e.size > room:
			s.unread = append(s.unread, unread{e.path, "is past the first 64 MiB of rules and skills"})
		default:
			room -= e.size
			read, ids = append(read, e), append(ids, e.id)
		}
	}
	contents = map[string][]byte{}
	if len(ids) == 0 {
		return nil, contents, nil
	}
	err := git.Read(ids, func(id string, content []byte) { contents[id] = content })
	return slices.DeleteFunc(read, func(e entry) bool {
		pointer, inLFS := lfspointer.Parse(contents[e.id])
		if !inLFS {
			return false
		}
		// The working tree's file will do if it is the very one that the pointer names.
		path := filepath.Join(clone, e.path)
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() == pointer.Size && pointer.Size <= int64(room) {
			if content, err := os.ReadFile(path); err == nil && lfspointer.To(content) == pointer {
				contents[e.id], room = content, room-len(content)
				return false
			}
		}
		s.unread = append(s.unread, unread{e.path, "is in Git LFS, and is too large or not checked out"})
		return true
	}), contents, err
}

func linksToAgentsFile(git gitquery.Git, link entry) bool {
	target, err := git.Text(nil, "cat-file", "blob", link.id)
	return err == nil && path.Clean(target) == "AGENTS.md"
}

func (s *shelf) addRule(name string, content []byte) {
	if _, isText := textfile.Decode(content); !isText {
		s.unread = append(s.unread, unread{name, "is not UTF-8 text"})
		return
	}
	r := shelfRule{rule.Parse(name, content), name}
	switch r.Kind {
	case rule.Always:
		// A CLAUDE.md is often a copy of AGENTS.md, or only imports it.
		r.Body = strings.TrimSpace(strings.TrimPrefix(r.Body+"\n", "@AGENTS.md\n"))
		if r.Body != "" && !slices.ContainsFunc(s.always, func(other shelfRule) bool { return other.Body == r.Body }) {
			s.always = append(s.always, r)
		}
	case rule.Scoped:
		s.scoped = append(s.scoped, r)
	case rule.OnRequest:
		s.onRequest = append(s.onRequest, r)
	}
}

// readDemand ignores letter case in the folder's name, as demand ids do.
func (s *shelf) readDemand(git gitquery.Git, commit, demand string) error {
	folders, err := listTree(git, "-d", commit, "--", "demand/")
	at := slices.IndexFunc(folders, func(e entry) bool { return strings.EqualFold(e.path, "demand/"+demand) })
	if err != nil || at < 0 {
		return err
	}
	files, err := listTree(git, "-r", commit, "--", folders[at].path+"/")
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(e entry) bool { return path.Base(e.path) == "MANIFEST.md" })
	if at := findPlan(files); at >= 0 {
		if s.plan, err = readPlan(git, commit, files[at]); s.plan.path != "" {
			files = slices.Delete(files, at, at+1)
		}
	}
	for _, e := range files {
		s.demandFiles = append(s.demandFiles, e.path)
	}
	return err
}

// findPlan takes plan.md, or failing that the next best document at the top of the folder.
func findPlan(files []entry) int {
	for _, pattern := range []string{"plan.md", "*plan*.md", "readme.md", "*.md"} {
		at := slices.IndexFunc(files, func(e entry) bool {
			matches, _ := path.Match("demand/*/"+pattern, strings.ToLower(e.path)) // the pattern is sound
			return matches && e.mode != symlinkMode
		})
		if at >= 0 {
			return at
		}
	}
	return -1
}

func readPlan(git gitquery.Git, commit string, file entry) (plan, error) {
	content, err := git.Text(nil, "cat-file", "blob", file.id)
	text, isText := textfile.Decode([]byte(content))
	if err != nil || !isText {
		return plan{}, err
	}
	// First parents are landings, whose trailers the server wrote.
	landing, err := git.Text(nil, "log", "-1", "--first-parent", "--no-show-signature", "--format=%ct%n%B", commit, "--", ":(literal)"+file.path)
	var seconds int64
	if err == nil {
		_, err = fmt.Sscan(landing, &seconds)
	}
	return plan{path: file.path, origin: quote.Origin(time.Unix(seconds, 0), landing), text: textfile.WithLF(text)}, err
}
