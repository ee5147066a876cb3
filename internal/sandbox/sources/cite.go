package sources

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const (
	// A name that is in more files than maxFilesOfName tells of none of them.
	maxFilesOfName = 3
	maxNames       = 5
	// maxGuessed is the most sources that are taken from a text, since each can make it stale.
	maxGuessed = 8
	// grepPatience bounds the search for names, which a very large repository would not finish.
	grepPatience = 5 * time.Second
)

// Cite completes the sources of a new lesson. If none is given, here or in the text's
// front matter, it takes the code that the text names.
func (cs Checkouts) Cite(ctx context.Context, given []gitshelf.LessonSource, text string) ([]gitshelf.LessonSource, error) {
	if len(given) == 0 {
		matter, _ := lesson.Split(text)
		given = matter.Sources
	}
	if len(given) == 0 {
		return cs.named(ctx, text), nil
	}
	if given[0] == (gitshelf.LessonSource{Path: wire.NoSource}) {
		return given, nil
	}
	cited := slices.Clone(given)
	for i, source := range given {
		// Code that is not here is cited as the caller gave it.
		if source.Repository != "" && (source.Version != "" || cs.of(source.Repository) == nil) {
			continue
		}
		c, name, err := cs.locate(ctx, source)
		if err != nil {
			return nil, err
		}
		found, err := c.cite(ctx, []string{name})
		if err != nil {
			return nil, err
		}
		cited[i] = found[0]
	}
	return cited, nil
}

// Renew returns the sources of a lesson that was checked against the code at hand. One that is gone is left out.
// One that this checkout is too old for, or does not have, stays as it is.
func (cs Checkouts) Renew(ctx context.Context, sources []gitshelf.LessonSource) (renewed []gitshelf.LessonSource, _ error) {
	for _, source := range sources {
		c := cs.of(source.Repository)
		if source.Repository == "" {
			c, source.Path, _ = cs.locate(ctx, source) // Without a checkout, the server says what it lacks.
		}
		if c == nil || !isPlainPath(path.Clean(source.Path)) {
			renewed = append(renewed, source)
			continue
		}
		states, err := c.judge(ctx, []gitshelf.LessonSource{source}, "HEAD", true)
		if err != nil {
			return nil, err
		}
		found, err := c.cite(ctx, []string{path.Clean(source.Path)})
		switch {
		case err != nil:
			return nil, err
		case source.Repository != "" && (states[0] == gitshelf.SourceCurrent || states[0] == gitshelf.SourceElsewhere):
			renewed = append(renewed, source)
		default:
			renewed = append(renewed, found...)
		}
	}
	return renewed, nil
}

// cite leaves out the paths that the checkout lacks.
func (c *checkout) cite(ctx context.Context, paths []string) (sources []gitshelf.LessonSource, _ error) {
	if len(paths) == 0 {
		return nil, nil
	}
	ids, err := c.working(ctx, paths)
	commit := c.published(ctx)
	for _, name := range paths {
		if ids[name] != "" {
			sources = append(sources, gitshelf.LessonSource{Repository: c.identities[0], Path: name, Version: ids[name], Commit: commit})
		}
	}
	return sources, err
}

func (c *checkout) has(ctx context.Context, name string) bool {
	if !isPlainPath(name) {
		return false
	}
	ids, _ := c.working(ctx, []string{name}) // What cannot be read is not there.
	return ids[name] != ""
}

var lineNumbers = regexp.MustCompile(`(:\d+([:-]\d+)?|#L\d+(-L?\d+)?)$`)

// locate takes a path from the caller's folder, from a checkout's root, or as SLOT:PATH.
// With an error, it returns the path as it was given.
func (cs Checkouts) locate(ctx context.Context, source gitshelf.LessonSource) (*checkout, string, error) {
	given := lineNumbers.ReplaceAllString(source.Path, "")
	if c, name := cs.onDisk(ctx, given); c != nil && (source.Repository == "" || c.isOf(identityOf(source.Repository))) {
		return c, name, nil
	}
	var having []*checkout
	var name string
	for _, c := range cs.all {
		within := path.Clean(strings.TrimPrefix(given, c.slot+":"))
		isNew := !slices.ContainsFunc(having, func(other *checkout) bool { return other.isOf(c.identities[0]) })
		if isNew && (source.Repository == "" || c == cs.of(source.Repository)) && c.has(ctx, within) {
			having, name = append(having, c), within
		}
	}
	switch len(having) {
	case 0:
		return nil, source.Path, refusal.New(gitshelf.ErrNotFound, "the source %.300q is in no checkout here", source.Path).
			Fix("give a file's path from its repository's root, or its absolute path; a new folder must be committed first")
	case 1:
		return having[0], name, nil
	}
	return nil, source.Path, refusal.Invalid("more than one repository has the source %.300q", source.Path).
		Fix("give its absolute path, such as %q", filepath.Join(having[0].git.Dir, name))
}

// onDisk returns the checkout that a path lies in, and the path from its root. The first is nil if there is none.
func (cs Checkouts) onDisk(ctx context.Context, given string) (*checkout, string) {
	full, err := filepath.Abs(given)
	if _, statErr := os.Lstat(given); err != nil || statErr != nil {
		return nil, ""
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(full))
	if err != nil {
		return nil, ""
	}
	c := cs.open(ctx, dir)
	if c == nil {
		return nil, ""
	}
	if at := slices.IndexFunc(cs.all, func(known *checkout) bool { return known.git.Dir == c.git.Dir }); at >= 0 {
		c = cs.all[at]
	}
	name, err := filepath.Rel(c.git.Dir, filepath.Join(dir, filepath.Base(full)))
	if err != nil || !c.has(ctx, name) {
		return nil, ""
	}
	return c, name
}

var (
	pathWord = regexp.MustCompile(`[\pL\pN_./@+-]*[./][\pL\pN_./@+-]*[\pL\pN_]`)
	// codeName is camelCase, snake_case, or a word before a parenthesis.
	codeName = regexp.MustCompile(`\b(?:[A-Za-z][a-z0-9]+[A-Z]\w+|[A-Za-z]\w*_\w+|[A-Za-z]\w{3,}\()`)
	link     = regexp.MustCompile(`\w+://\S+`)
)

// named returns the files that a text names, or else those that have the functions and the like that it names.
// It is a guess, so a failure only leaves the lesson without sources.
func (cs Checkouts) named(ctx context.Context, text string) []gitshelf.LessonSource {
	text = link.ReplaceAllString(text, " ")
	for _, find := range []func(*checkout, context.Context, string) []string{(*checkout).filesNamed, (*checkout).filesWithNames} {
		var sources []gitshelf.LessonSource
		for _, c := range cs.all {
			if cs.of(c.identities[0]) == c {
				found, _ := c.cite(ctx, slices.Compact(slices.Sorted(slices.Values(find(c, ctx, text)))))
				sources = append(sources, found...)
			}
		}
		if len(sources) > 0 {
			return sources[:min(len(sources), maxGuessed)]
		}
	}
	return nil
}

// filesNamed takes a whole path, or an end of one that only one file has.
func (c *checkout) filesNamed(ctx context.Context, text string) (paths []string) {
	words := pathWord.FindAllString(text, -1)
	if len(words) == 0 {
		return nil
	}
	files, _ := c.git.Records(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	byName := map[string][]string{}
	for _, file := range files {
		byName[path.Base(file)] = append(byName[path.Base(file)], file)
	}
	for _, word := range words {
		word = strings.TrimPrefix(path.Clean(word), c.git.Dir+"/")
		matches := slices.DeleteFunc(slices.Clone(byName[path.Base(word)]), func(file string) bool { return !strings.HasSuffix("/"+file, "/"+word) })
		if slices.Contains(matches, word) {
			matches = []string{word}
		}
		if len(matches) == 1 && isPlainPath(matches[0]) {
			paths = append(paths, matches[0])
		}
	}
	return paths
}

func (c *checkout) filesWithNames(ctx context.Context, text string) (paths []string) {
	ctx, cancel := context.WithTimeout(ctx, grepPatience)
	defer cancel()
	var tried []string
	for _, name := range codeName.FindAllString(text, -1) {
		if name = strings.TrimSuffix(name, "("); slices.Contains(tried, name) || len(tried) == maxNames {
			continue
		}
		tried = append(tried, name)
		files, _ := c.git.Records(ctx, "grep", "-z", "-l", "-w", "-I", "-F", "--untracked", "--no-color", "--no-recurse-submodules", "-e", name)
		// Prose mentions a name without being the code of it.
		files = slices.DeleteFunc(files, func(file string) bool { return path.Ext(file) == ".md" || !isPlainPath(file) })
		if len(files) <= maxFilesOfName {
			paths = append(paths, files...)
		}
	}
	return paths
}
