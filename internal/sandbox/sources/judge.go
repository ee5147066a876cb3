package sources

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
)

const (
	// historyDepth is how many commits are searched for a version, when its commit does not settle it.
	historyDepth = 2000
	// pathsPerCommand stays well within the limit on arguments.
	pathsPerCommand = 500
)

// revision is an id, a tag or a branch, with none of git's other syntax.
var revision = regexp.MustCompile(`^\w[\w./+-]*$`)

// sighting is a source as this repository can make sense of it.
type sighting struct {
	path string
	// seen is the content's id or its start. It is "" for a source without a version.
	seen string
	// base is the commit if the repository has it, and atBase the path's id there.
	base, atBase string
}

// judge compares sources with a commit. With uncommitted, that is HEAD and the work on top of it.
// A state is "" when there is no telling.
func (c *checkout) judge(ctx context.Context, sources []gitshelf.LessonSource, commit string, uncommitted bool) ([]gitshelf.SourceState, error) {
	sightings, err := c.sightings(ctx, sources)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, s := range sightings {
		if s.path != "" {
			paths = append(paths, s.path)
		}
	}
	var now map[string]string
	if uncommitted {
		now, err = c.working(ctx, paths)
	} else {
		now, err = c.committed(ctx, commit, paths)
	}
	if err != nil {
		return nil, err
	}
	states, differing := make([]gitshelf.SourceState, len(sources)), map[int]sighting{}
	for i, s := range sightings {
		switch {
		case s.path == "" || s.seen == "" && now[s.path] != "":
		case s.seen != "" && strings.HasPrefix(now[s.path], s.seen):
			states[i] = gitshelf.SourceCurrent
		default:
			differing[i] = s
		}
	}
	moved, err := c.movedOn(ctx, differing, commit, now)
	for i, s := range differing {
		switch {
		case moved[i] && now[s.path] == "":
			states[i] = gitshelf.SourceGone
		case moved[i]:
			states[i] = gitshelf.SourceChanged
		case s.seen != "":
			states[i] = gitshelf.SourceElsewhere
		}
	}
	return states, err
}

// sightings also reads what a person writes by hand: a commit or a tag as the version, or an abbreviated id.
func (c *checkout) sightings(ctx context.Context, sources []gitshelf.LessonSource) ([]sighting, error) {
	var names []string
	for _, source := range sources {
		for _, name := range []string{source.Commit, source.Version} {
			if revision.MatchString(name) {
				names = append(names, name+"^{}")
			}
		}
	}
	found, err := c.lookUp(ctx, names)
	if err != nil {
		return nil, err
	}
	commitOf := func(name string) string {
		if object := found[name+"^{}"]; object.kind == "commit" {
			return object.id
		}
		return ""
	}
	sightings, atBases := make([]sighting, len(sources)), []string{}
	for i, source := range sources {
		name := strings.Trim(strings.TrimPrefix(source.Path, "./"), "/")
		if !isPlainPath(name) {
			continue
		}
		sightings[i] = sighting{path: name, base: cmp.Or(commitOf(source.Version), commitOf(source.Commit))}
		if base := sightings[i].base; base != "" {
			atBases = append(atBases, base+":"+name)
		}
	}
	atBase, err := c.lookUp(ctx, atBases)
	for i, source := range sources {
		s := &sightings[i]
		s.atBase, s.seen = atBase[s.base+":"+s.path].id, strings.ToLower(cmp.Or(source.Version, source.Commit))
		if s.base != "" && (source.Version == "" || commitOf(source.Version) != "") {
			s.seen = s.atBase
		}
	}
	return sightings, err
}

// movedOn tells, of sources that a commit does not match, which it has left behind.
func (c *checkout) movedOn(ctx context.Context, differing map[int]sighting, commit string, now map[string]string) (map[int]bool, error) {
	lacking, err := c.notReached(ctx, differing, commit)
	if err != nil {
		return nil, err
	}
	moved, open := map[int]bool{}, map[string]bool{}
	for i, s := range differing {
		// A path that is still as at the base has yet to get the writer's work.
		if moved[i] = s.base != "" && !lacking[s.base] && now[s.path] != s.atBase; !moved[i] {
			open[s.path] = true
		}
	}
	held, err := c.versionsBefore(ctx, commit, slices.Collect(maps.Keys(open)))
	for i, s := range differing {
		if !moved[i] && slices.ContainsFunc(held[s.path], func(id string) bool { return strings.HasPrefix(id, s.seen) }) {
			// A version can come back, and then a checkout from in between is only older.
			moved[i] = !lacking[s.base] || !c.git.Contains(ctx, s.base, commit)
		}
		// A new file that came and went is as absent as at the base.
		moved[i] = moved[i] || s.base != "" && !lacking[s.base] && now[s.path] == "" && len(held[s.path]) > 0
	}
	return moved, err
}

// notReached has at least those of the bases that are not in a commit's history.
func (c *checkout) notReached(ctx context.Context, sightings map[int]sighting, commit string) (map[string]bool, error) {
	var bases strings.Builder
	for _, s := range sightings {
		if s.base != "" {
			bases.WriteString(s.base + "\n")
		}
	}
	if bases.Len() == 0 {
		return nil, nil
	}
	commits, err := c.git.Given(bases.String()+"^"+commit+"\n").Lines(ctx, "rev-list", "--stdin")
	lacking := map[string]bool{}
	for _, id := range commits {
		lacking[id] = true
	}
	return lacking, err
}

// versionsBefore returns the ids that each path has had in the recent history of a commit.
func (c *checkout) versionsBefore(ctx context.Context, commit string, paths []string) (map[string][]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	commits, err := c.git.Output(ctx, "rev-list", "--max-count="+strconv.Itoa(historyDepth), commit, "--")
	if err != nil {
		return nil, err
	}
	held, err := c.committed(ctx, commit, paths)
	versions := map[string][]string{}
	for name, id := range held {
		versions[name] = []string{id}
	}
	for some := range slices.Chunk(paths, pathsPerCommand) {
		args := append([]string{"diff-tree", "--stdin", "-z", "-r", "-t", "-m", "--no-commit-id", "--no-renames", "--"}, some...)
		records, err := c.git.Given(commits).Records(ctx, args...)
		if err != nil {
			return nil, err
		}
		// Each change is ":MODE MODE OLD NEW STATUS", and then its path.
		for change := range slices.Chunk(records, 2) {
			if fields := strings.Fields(change[0]); len(change) == 2 && len(fields) == 5 && fields[4] != "A" {
				versions[change[1]] = append(versions[change[1]], fields[2])
			}
		}
	}
	return versions, err
}
