package workspace

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/workspace/internal/yamlfile"
)

// Slot is a workspace's own name for a repository. [Open], [Bound] and [PerRun]
// make the three kinds.
type Slot struct {
	Name string
	// URL is the repository, or URLInput names the input that gives it.
	URL, URLInput string
	// Ref is what the branch is cut from, or RefInput names the input that
	// gives it. With neither, it is the repository's default branch.
	Ref, RefInput string

	// sparse holds folders, each followed by a NUL, so that slots can be compared.
	sparse string
}

// SlotKind says when a slot gets its repository.
type SlotKind string

// The kinds of slot.
const (
	SlotOpen   SlotKind = "open"    // when its definition is customized
	SlotBound  SlotKind = "bound"   // it has one
	SlotPerRun SlotKind = "per-run" // from each run's inputs
)

// Open returns a slot that whoever uses the definition must bind.
func Open(name string) Slot { return Slot{Name: name} }

// Bound returns a slot for one repository.
func Bound(name, url string) Slot { return Slot{Name: name, URL: url} }

// PerRun returns a slot whose URL is an input of each run.
func PerRun(name, input string) Slot { return Slot{Name: name, URLInput: input} }

// At returns the slot with its branch cut from ref.
func (s Slot) At(ref string) Slot {
	s.Ref, s.RefInput = ref, ""
	return s
}

// AtInput returns the slot with its branch cut from the ref that an input gives.
func (s Slot) AtInput(input string) Slot {
	s.Ref, s.RefInput = "", input
	return s
}

// Sparse returns the slot with only those folders checked out, and the files on the way to them.
func (s Slot) Sparse(folders ...string) Slot {
	s.sparse = ""
	for _, folder := range folders {
		s.sparse += strings.Trim(strings.TrimPrefix(folder, "./"), "/") + "\x00"
	}
	return s
}

// SparseFolders returns those of [Slot.Sparse], or nil.
func (s Slot) SparseFolders() []string {
	if s.sparse == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(s.sparse, "\x00"), "\x00")
}

// Kind tells the three kinds apart.
func (s Slot) Kind() SlotKind {
	switch {
	case s.URLInput != "":
		return SlotPerRun
	case s.URL != "":
		return SlotBound
	}
	return SlotOpen
}

// Customize returns a copy of a packaged definition in which each binding
// replaces the slot of its name, ref and all. An input that only the replaced
// slots used is no longer asked for. With OpenRepos, the bindings become the slots.
func Customize(packaged Definition, bindings ...Slot) (Definition, error) {
	d := packaged.clone()
	for _, binding := range bindings {
		if err := d.bind(binding); err != nil {
			return Definition{}, err
		}
	}
	return d, d.settle(packaged)
}

func (d Definition) clone() Definition {
	d.Command, d.Secrets, d.Repos = slices.Clone(d.Command), slices.Clone(d.Secrets), slices.Clone(d.Repos)
	d.Env, d.Inputs, d.Pushes, d.at = joined(d.Env), joined(d.Inputs), joined(d.Pushes), joined(d.at)
	d.Services = slices.Clone(d.Services)
	d.Expose, d.Persist, d.Reads, d.bindings = slices.Clone(d.Expose), slices.Clone(d.Persist), slices.Clone(d.Reads), nil
	return d
}

// joined returns a new map in which the later values win.
func joined[M ~map[string]V, V any](all ...M) M {
	result := M{}
	for _, m := range all {
		maps.Copy(result, m)
	}
	return result
}

func (d *Definition) bind(binding Slot) error {
	names := slotNames(d.Repos)
	index := slices.Index(names, binding.Name)
	switch {
	case slices.Contains(slotNames(d.bindings), binding.Name):
		return refusal.Invalid("the slot %.80q is bound twice", binding.Name).Fix("bind it once")
	case d.OpenRepos:
		d.Repos = append(d.Repos, binding)
	case len(names) == 0:
		return refusal.Invalid("the definition has no slot %.80q, nor any other", binding.Name).Fix("leave customize out")
	case index < 0:
		return refusal.Invalid("the definition has no slot %.80q", binding.Name).Fix("%s", yamlfile.Suggest(binding.Name, names))
	default:
		d.Repos[index] = binding
	}
	d.bindings = append(d.bindings, binding)
	return nil
}

// settle completes the customizing of before.
func (d *Definition) settle(before Definition) error {
	if err := before.checkOpenRepos(); err != nil {
		return err
	}
	if d.OpenRepos && len(d.Repos) == 0 {
		return refusal.Invalid("the definition leaves its repos open, and no slot is named").Fix("name at least one:\n  %s", d.customizeLine())
	}
	d.OpenRepos = false
	for name, input := range d.Inputs {
		if usesInput(before.Repos, name) && !usesInput(d.Repos, name) {
			delete(d.Inputs, name)
			if input.Default != nil { // the command may still read it
				d.Env[inputVariable(name)] = *input.Default
			}
		}
	}
	return nil
}

func usesInput(slots []Slot, input string) bool {
	return slices.ContainsFunc(slots, func(s Slot) bool { return s.URLInput == input || s.RefInput == input })
}

func slotNames(slots []Slot) []string {
	names := make([]string, len(slots))
	for i, slot := range slots {
		names[i] = slot.Name
	}
	return names
}

// checkClosed refuses a definition that has an open part.
func (d Definition) checkClosed(workspace string) error {
	fix := fmt.Sprintf("under workspaces.%s, with your repository's URL, set:\n  %s", workspace, d.customizeLine())
	if d.OpenRepos {
		return d.wrap(workspace, "", refusal.Invalid("its repos are open, and no slot is named").Fix("%s", fix))
	}
	for _, slot := range d.Repos {
		if slot.Kind() == SlotOpen {
			return d.wrap(workspace, "", refusal.Invalid("the slot %s is open", slot.Name).Fix("%s", fix))
		}
	}
	return nil
}

// customizeLine keeps the bindings that the workspace has, and adds those that it lacks.
func (d Definition) customizeLine() string {
	const example = "https://github.com/OWNER/REPO.git"
	var bindings []string
	if d.OpenRepos {
		bindings = append(bindings, Bound("app", example).yaml())
	}
	for _, slot := range d.Repos {
		if slot.Kind() == SlotOpen {
			bindings = append(bindings, Bound(slot.Name, example).yaml())
		} else if slices.Contains(d.bindings, slot) {
			bindings = append(bindings, slot.yaml())
		}
	}
	return "customize: {repos: {" + strings.Join(bindings, ", ") + "}}"
}

func (s Slot) yaml() string {
	value := func(text, input string) string {
		if input != "" {
			return "{input: " + input + "}"
		}
		return fmt.Sprintf("%q", text)
	}
	fields := "url: " + value(s.URL, s.URLInput)
	if s.Ref != "" || s.RefInput != "" {
		fields += ", ref: " + value(s.Ref, s.RefInput)
	}
	if s.sparse != "" {
		folders, _ := json.Marshal(s.SparseFolders()) // Text cannot fail.
		fields += ", sparse: " + string(folders)
	}
	if s == Bound(s.Name, s.URL) {
		return fmt.Sprintf("%s: %q", s.Name, s.URL)
	}
	return fmt.Sprintf("%s: {%s}", s.Name, fields)
}
