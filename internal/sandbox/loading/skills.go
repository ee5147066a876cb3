package loading

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

// These are the limits of the Agent Skills format, which Codex enforces by dropping the skill.
const maxSkillName, maxSkillDescription = 64, 1024

type skill struct {
	// folder is on the shelf, and name is the one that it gets in HOME.
	folder, name, description string
	files                     map[string]file
}

// addToSkill is given the files of one folder after another.
func (s *shelf) addToSkill(folder string, e entry, content []byte) {
	if len(s.skills) == 0 || s.skills[len(s.skills)-1].folder != folder {
		s.skills = append(s.skills, skill{folder: folder, files: map[string]file{}})
	}
	s.skills[len(s.skills)-1].files[strings.TrimPrefix(e.path, folder+"/")] = file{content, e.mode == executableMode}
}

// finishSkills names each skill, and gives it a SKILL.md that every agent takes.
func (s *shelf) finishSkills() {
	var finished []skill
	for _, k := range s.skills {
		main, present := k.files[rule.SkillFile]
		parsed := rule.Parse(k.folder+"/"+rule.SkillFile, main.content)
		if !present {
			continue // readFiles has said why
		}
		if parsed.Kind != rule.Skill {
			s.unread = append(s.unread, unread{k.folder + "/" + rule.SkillFile, "is not UTF-8 text"})
			continue
		}
		wanted := slug(cmp.Or(parsed.Name, path.Base(k.folder)))
		k.name = wanted
		for number := 2; slices.ContainsFunc(finished, func(other skill) bool { return other.name == k.name }); number++ {
			k.name = fmt.Sprintf("%.60s-%d", wanted, number)
		}
		firstLine, _, _ := strings.Cut(parsed.Body, "\n")
		k.description = clip.Runes(cmp.Or(parsed.Description, strings.TrimLeft(firstLine, "# "), k.name), maxSkillDescription-1)
		k.files[rule.SkillFile] = file{content: k.tidy(main.content)}
		finished = append(finished, k)
	}
	s.skills = finished
}

// tidy makes the front matter valid YAML with the skill's name and description, and keeps each other field that is valid.
func (k skill) tidy(content []byte) []byte {
	text, _ := textfile.Decode(content)
	matter, body := frontmatter.Split(textfile.WithLF(text))
	tidied := "---\nname: " + asJSON(k.name) + "\ndescription: " + asJSON(k.description) + "\n"
	seen := []string{"", "name", "description"}
	for _, field := range frontmatter.Fields(matter + "\n") {
		line := field.Key + ": " + field.Value
		if strings.HasPrefix(field.Value, "\n") {
			line = field.Key + ":" + field.Value
		}
		if !slices.Contains(seen, field.Key) && yaml.Unmarshal([]byte(line), new(map[string]any)) == nil {
			tidied, seen = tidied+line, append(seen, field.Key)
		}
	}
	return []byte(tidied + "---\n" + body)
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// slug makes a name that is fit for a skill and for a file.
func slug(name string) string {
	name = notInSlug.ReplaceAllString(strings.ToLower(name), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), maxSkillName)], "-"), "shelf")
}

// placeSkills makes ours among a folder's skills those of the shelf. It returns those that it could not place.
func placeSkills(dir string, skills []skill, notices io.Writer) (unplaced []skill, _ error) {
	present, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return skills, err
	}
	var failures []error
	for _, folder := range present {
		if !slices.ContainsFunc(skills, func(k skill) bool { return k.name == folder.Name() }) {
			failures = append(failures, removeFolder(filepath.Join(dir, folder.Name())))
		}
	}
	for _, k := range skills {
		target := filepath.Join(dir, k.name)
		if isTheirs(target) {
			fmt.Fprintf(notices, "%q is your own, so agents are only told where the skill %q is.\n", target, k.folder)
		} else if err := mirrorFolder(target, k.files); err != nil {
			failures = append(failures, err)
		} else {
			continue
		}
		unplaced = append(unplaced, k)
	}
	return unplaced, errors.Join(failures...)
}
