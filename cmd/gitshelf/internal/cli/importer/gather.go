package importer

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/manifest"
)

const (
	// maxAdoptedBytes is what a shelf takes by default.
	maxAdoptedBytes = 5 << 20
	maxImportBytes  = 64 << 10
	filesPerRead    = 32

	regularMode = "100644"
	linkMode    = "120000"
)

func rulesFolder(name string) string { return rule.Folder + name + "/" }

func docsOf(name string) string { return "index/" + name + "/" }

// gathering is what an adoption takes from a source.
type gathering struct {
	source
	layout
	as, origin string
	// files are by their path on the shelf.
	files   map[string]gathered
	skipped []SkippedFile
	// held are the paths on the shelf whose new version cannot be taken, and whose old one stays.
	held map[string]bool
	// originals has the source of each rule and skill, by what makes another a copy of it.
	originals map[string]string
}

type gathered struct {
	entry
	source, applies string
}

// keeps reports whether an earlier adoption's file stays although this one does not bring it.
func (g *gathering) keeps(name string) bool {
	inSource, isDoc := strings.CutPrefix(name, docsOf(g.as))
	return g.held[name] || isDoc && !g.wantsDoc(inSource)
}

func (s source) gather(ctx context.Context, r AdoptRequest) (*gathering, error) {
	all, err := s.entries(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	for _, folder := range r.Docs {
		if folder != AllDocs && !slices.ContainsFunc(all, func(file entry) bool { return strings.HasPrefix(file.path, folder+"/") }) {
			return nil, refusal.Invalid("%q has no folder %q", s.name, folder).Fix("name a committed folder from the repository's top, such as --docs=docs/guide")
		}
	}
	g := &gathering{
		source: s, layout: newLayout(all, r.Docs), as: r.As,
		files: map[string]gathered{}, held: map[string]bool{}, originals: map[string]string{},
	}
	wanted, err := g.choose(ctx, all)
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(wanted, filesPerRead) {
		var ids []string
		for _, file := range batch {
			ids = append(ids, file.id)
		}
		contents := map[string][]byte{}
		err := s.eachBlob(ctx, ids, filesPerRead, func(id string, content []byte) { contents[id] = content })
		for i := 0; i < len(batch) && err == nil; i++ {
			err = g.take(ctx, batch[i], contents[batch[i].id])
		}
		if err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *gathering) destination(name string) string {
	at := g.placeOf(name)
	if at.role == roleDoc {
		return docsOf(g.as) + at.path
	}
	return rulesFolder(g.as) + at.path
}

func (g *gathering) skip(file entry, reason string, args ...any) {
	g.skipped = append(g.skipped, SkippedFile{file.path, fmt.Sprintf(reason, args...)})
}

// hold skips a file for a fault that the source may mend.
func (g *gathering) hold(file entry, reason string) {
	g.held[g.destination(file.path)] = true
	g.skip(file, "%s", reason)
}

// choose returns the files that are worth reading, with links replaced by their targets' content.
func (g *gathering) choose(ctx context.Context, all []entry) (wanted []entry, _ error) {
	// AGENTS.md is the name that every agent reads, so it is the original among copies.
	slices.SortStableFunc(all, func(a, b entry) int { return copyRank(a) - copyRank(b) })
	for _, file := range all {
		at, base := g.placeOf(file.path), path.Base(file.path)
		if file.mode == linkMode && at.role != noRole {
			file = g.follow(ctx, file, all)
		}
		switch skill := g.skillOf(file.path); {
		case file.mode == linkMode && (at.role != noRole || skillLink.MatchString(file.path)):
			g.skip(file, "it is a link to a folder, or out of the repository")
		case at.role == noRole:
		case at.role == roleRule && foreignFolder.MatchString(at.within), skill != "" && foreignFolder.MatchString(skill+"/"):
			g.skip(file, "it belongs to a dependency or a test")
		case skill != "" && g.isCopiedSkill(ctx, file, skill):
		case at.role == roleDoc && !docFile.MatchString(base):
			g.skip(file, "it is no text document")
		case strings.EqualFold(base, manifest.Name) || strings.HasPrefix(base, ".git"):
			g.skip(file, "its name has a meaning of its own on a shelf")
		case file.size > maxAdoptedBytes:
			g.hold(file, "it is over 5 MiB")
		default:
			wanted = append(wanted, file)
		}
	}
	return wanted, ctx.Err()
}

func copyRank(file entry) int {
	switch {
	case file.mode == linkMode:
		return 2
	case path.Base(file.path) == "AGENTS.md":
		return 0
	}
	return 1
}

// follow gives a link the content of the file that it leads to, if there is one.
func (g *gathering) follow(ctx context.Context, link entry, all []entry) entry {
	id, _ := g.git.WithInput("HEAD:"+link.path+"\n").Ask(ctx, "cat-file", "--batch-check=%(objectname)", "--follow-symlinks")
	if at := slices.IndexFunc(all, func(file entry) bool { return file.id == id && file.mode != linkMode }); at >= 0 {
		return entry{path: link.path, mode: all[at].mode, id: id, size: all[at].size}
	}
	return link
}

// isCopiedSkill finds the same skill in a second agent's folder, and reports it once.
func (g *gathering) isCopiedSkill(ctx context.Context, file entry, skill string) bool {
	if _, known := g.originals[skill]; !known {
		tree, _ := g.git.Ask(ctx, "rev-parse", "--verify", "HEAD:"+skill)
		if g.originals[tree] == "" || tree == "" {
			g.originals[tree] = skill
		}
		g.originals[skill] = g.originals[tree]
	}
	if g.originals[skill] != skill && path.Base(file.path) == rule.SkillFile {
		g.skip(file, "the skill is the same as %s", g.originals[skill])
	}
	return g.originals[skill] != skill
}

func (g *gathering) take(ctx context.Context, file entry, content []byte) (err error) {
	at, name := g.placeOf(file.path), g.destination(file.path)
	text, isText := textfile.Decode(content)
	if isText && at.role == roleRule {
		text = g.withImports(ctx, file.path, textfile.WithLF(text), maxImportDepth)
		content = []byte(text)
	}
	_, isPointer := lfspointer.Parse(content)
	isOpaque := at.role == roleSkill && path.Base(name) != rule.SkillFile
	switch {
	case isPointer:
		g.hold(file, "it is in Git LFS")
		return nil
	case !isText && !isOpaque:
		g.hold(file, "it is not UTF-8")
		return nil
	case secretscan.Holds(content):
		g.hold(file, "it holds a credential")
		return nil
	case g.files[name].source != "":
		g.skip(file, "%s has taken its place, %s", g.files[name].source, name)
		return nil
	}
	taken := gathered{entry: file, source: file.path}
	if !isOpaque {
		if text = textfile.WithLF(text); at.role == roleRule {
			text = at.scoped(text)
		}
		parsed := rule.Parse(name, []byte(text))
		if taken.applies = applies(parsed); at.role == roleRule && g.isNeedless(file, parsed) {
			return nil
		}
		taken.mode = regularMode
		if taken.id = plumbing.ComputeHash(plumbing.BlobObject, []byte(text)).String(); taken.id != file.id {
			_, err = g.git.WithInput(text).Run(ctx, "hash-object", "-w", "--stdin", "--no-filters")
		}
	}
	g.files[name] = taken
	return err
}

// isNeedless skips a rule that would say nothing, or the same thing twice.
func (g *gathering) isNeedless(file entry, parsed rule.Rule) bool {
	key := applies(parsed) + "\x00" + parsed.Body
	switch {
	case parsed.Kind == rule.None:
		g.skip(file, "it is empty")
	case slices.Contains([]string{"@AGENTS.md", "@./AGENTS.md", "@../AGENTS.md"}, parsed.Body):
		g.skip(file, "it only points to AGENTS.md")
	case g.originals[key] != "":
		g.skip(file, "it is the same as %s", g.originals[key])
	default:
		g.originals[key] = file.path
		return false
	}
	return true
}

func applies(parsed rule.Rule) string {
	return map[rule.Kind]string{
		rule.Always: "always", rule.OnRequest: "on request", rule.Skill: "as a skill", rule.Scoped: "for " + strings.Join(parsed.Globs, ", "),
	}[parsed.Kind]
}

func (g *gathering) refuseEmpty(source string) error {
	if len(g.skipped) > 0 {
		first := g.skipped[0]
		return refusal.Invalid("nothing in %q can be adopted: %q is skipped, since %s", source, first.Source, first.Reason).
			Fix("mend that in the source and commit it, or take its documents with --docs")
	}
	return refusal.Invalid("%q has no committed AGENTS.md, CLAUDE.md, Cursor or Copilot rule, or skill", source).
		Fix("commit them there first, name another branch with --branch BRANCH, or take its documents with --docs")
}

// maxImportDepth is as deep as Claude Code follows imports.
const maxImportDepth = 5

var imported = regexp.MustCompile("(?ms)^```.*?^```|`[^`\n]*`|(^|\\s)@[\\w./-]*\\w")

// withImports puts the text of each file that a rule imports with @path after it, since the shelf does not have those.
func (g *gathering) withImports(ctx context.Context, name, text string, depth int) string {
	var seen []string
	for _, match := range imported.FindAllString(text, -1) {
		relative, isImport := strings.CutPrefix(strings.TrimSpace(match), "@")
		target := path.Join(path.Dir(name), relative)
		// A rule that is adopted by itself needs no copy.
		if !isImport || depth == 0 || slices.Contains(seen, target) || g.placeOf(target).role == roleRule {
			continue
		}
		seen = append(seen, target)
		content, _ := g.git.Ask(ctx, "cat-file", "blob", "HEAD:"+target) // Most such words name no file.
		switch more, isText := textfile.Decode([]byte(content)); {
		case content == "":
		case !isText || len(more) > maxImportBytes:
			g.skip(entry{path: target}, "%s imports it, but it is no text of up to 64 KiB", name)
		default:
			text = fmt.Sprintf("%s\n\n## From %s\n\n%s\n", strings.TrimRight(text, "\n"), target, g.withImports(ctx, target, textfile.WithLF(more), depth-1))
		}
	}
	return text
}
