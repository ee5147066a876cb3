package attention

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// The model gives every line of text a name of its own, and notes what each writer does to the
// lines in its checkout. It knows nothing of commits or merge bases. Whenever main changes, or a
// pull changes a checkout, it checks that a line came or went only because the writer meant that,
// and that what the writer meant came about.
//
// To search further: go test ./test/attention -run TestModel -model.seeds 20 -model.steps 300

var (
	modelSeed  = flag.Uint64("model.seed", 1, "the first seed of the model test")
	modelSeeds = flag.Uint64("model.seeds", 1, "how many seeds the model test runs")
	modelSteps = flag.Int("model.steps", 120, "how many steps the model test takes for each seed")
)

func TestModel_noLineLeavesOrReturnsUnlessSomeoneMeantIt(t *testing.T) {
	server := start(t).Server
	for seed := *modelSeed; seed < *modelSeed+*modelSeeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(on(t, server), seed)
			for m.step = 1; m.step <= *modelSteps; m.step++ {
				if len(m.open) > 0 && m.rng.IntN(8) == 0 {
					m.resolveOne()
				} else {
					pick(m.rng, m.agents).act()
				}
			}
			m.finish()
		})
	}
}

// places maps each line to the files that hold it, once for each copy.
type places map[string][]string

func (p places) has(line string) bool { return len(p[line]) > 0 }

// differing lists the lines that are not in the same files in both.
func (p places) differing(other places) []string {
	all := maps.Clone(p)
	maps.Copy(all, other)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(line string) bool {
		return slices.Equal(p[line], other[line])
	})
}

// placesAt reads the lines of a commit.
func (u terminal) placesAt(commit string) places {
	found := places{}
	// It fails when there is no line.
	listed, _ := u.Try("grep", "--no-color", "^line ", commit, "--", "memory/doc-*")
	for record := range strings.Lines(listed) {
		fields := strings.SplitN(strings.TrimSpace(record), ":", 3)
		if len(fields) != 3 {
			u.t.Fatalf("git grep printed %q", listed)
		}
		found[fields[2]] = append(found[fields[2]], fields[1])
	}
	return found
}

// intent is what a writer has done to lines, and main has not taken yet.
type intent struct {
	// put and taken are the lines that it may bring to main, and take from there.
	put, taken map[string]bool
	// wants says whether a line must be on main afterwards, or must not be.
	wants map[string]bool
	// by is the writer, who last saw main at the step seen.
	by   string
	seen int
}

func newIntent(by string, seen int) intent {
	return intent{put: map[string]bool{}, taken: map[string]bool{}, wants: map[string]bool{}, by: by, seen: seen}
}

// note records what the writer's own change did.
func (i intent) note(before, after places) {
	for _, line := range before.differing(after) {
		i.put[line] = i.put[line] || after.has(line)
		i.taken[line] = i.taken[line] || len(after[line]) < len(before[line])
	}
}

// change is one landing's effect on a line.
type change struct {
	by   string
	step int
}

// conflict is an item that waits for a person, with what its writer meant.
type conflict struct {
	id    string
	meant intent
}

type model struct {
	shelf
	rng    *rand.Rand
	agents []*agent
	// observer is a clone from which main is read.
	observer terminal
	main     places
	tip      string
	// landedBy names the writer of each landing.
	landedBy map[string]string
	changes  map[string][]change
	open     []conflict
	// ways are the ways to resolve that have not had their turn.
	ways []string

	step, names int
	log         []string
	counts      map[string]int
}

func newModel(s shelf, seed uint64) *model {
	m := &model{
		shelf: s, rng: rand.New(rand.NewPCG(seed, 0)),
		landedBy: map[string]string{}, changes: map[string][]change{}, counts: map[string]int{},
	}
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("the steps:\n%s", strings.Join(m.log, "\n"))
		}
	})
	first := files{}
	for range 4 {
		first[m.newPath()] = m.newLines(8)
	}
	m.tip = s.land(first)
	m.observer = s.agent("observer", "--bare")
	m.main = m.observer.placesAt(m.tip)

	// The first two are threads that share a token, and the next two share only a demand.
	shared, stock := s.token("a"), s.agent("d")
	synced := s.agent("c")
	synced.sync()
	for n, u := range []terminal{
		s.cloned(shared), s.cloned(shared), s.attached("b").terminal, s.cloned(s.token("b")), synced, stock,
	} {
		a := &agent{terminal: u, model: m, name: fmt.Sprint("agent ", n), isStock: u.Dir == stock.Dir, lines: m.main}
		a.startFrom(m.main, 0)
		m.agents = append(m.agents, a)
	}
	return m
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func (m *model) newPath() string {
	m.names++
	return fmt.Sprint("memory/doc-", m.names, ".md")
}

// newLines are unlike each other, so that git takes no file for a rename of an unrelated one.
func (m *model) newLines(count int) (text string) {
	for range count {
		m.names++
		text += fmt.Sprintf("line %d %08x\n", m.names, m.rng.Uint32())
	}
	return text
}

func (m *model) record(who, what string, details ...string) {
	m.counts[what]++
	m.log = append(m.log, fmt.Sprintf("%3d %s: %s %s", m.step, who, what, strings.Join(details, " ")))
}

// observe reads main after a writer's turn, and checks what changed. The writer's wishes are due
// unless some of its work was refused or left to a person.
func (m *model) observe(meant intent, due bool) {
	m.t.Helper()
	m.observer.Git("fetch", "--quiet", "origin", "main:main")
	landings := strings.Fields(m.observer.Git("rev-list", "--first-parent", m.tip+"..main"))
	before := m.main
	if len(landings) > 0 {
		m.tip, m.main = landings[0], m.observer.placesAt(landings[0])
	}
	if !due {
		// The writer meant its removals together with the work that waits, and not without it.
		meant.taken = nil
	}
	m.check("main", before, m.main, meant, due)
	for _, landing := range landings {
		m.landedBy[landing] = meant.by
	}
	for _, line := range before.differing(m.main) {
		m.changes[line] = append(m.changes[line], change{meant.by, m.step})
		// What has landed is done, and may not land a second time.
		if !before.has(line) {
			delete(meant.put, line)
			delete(meant.wants, line)
		}
	}
}

func (m *model) check(where string, before, after places, meant intent, due bool) {
	m.t.Helper()
	for _, line := range before.differing(after) {
		switch {
		case !after.has(line) && !meant.taken[line]:
			m.t.Fatalf("step %d: %q left %s (%s), and %s did not mean that", m.step, line, where, before[line], meant.by)
		case !before.has(line) && !meant.put[line]:
			m.t.Fatalf("step %d: %q came to %s (%s), and %s did not mean that", m.step, line, where, after[line], meant.by)
		}
	}
	for _, line := range slices.Sorted(maps.Keys(meant.wants)) {
		// Another writer who moved or restored the line meanwhile meant something too.
		contested := slices.ContainsFunc(m.changes[line], func(c change) bool { return c.by != meant.by && c.step >= meant.seen })
		if due && !contested && after.has(line) != meant.wants[line] {
			m.t.Fatalf("step %d: %s meant %q to be there (%t), and %s has it in %q",
				m.step, meant.by, line, meant.wants[line], where, after[line])
		}
	}
}

func (m *model) resolveOne() {
	at := m.rng.IntN(len(m.open))
	m.decide(m.open[at])
	m.open = slices.Delete(m.open, at, at+1)
}

// decide has a person resolve an item in one of the five ways.
func (m *model) decide(c conflict) {
	// Each way has its turn before any comes again, so that a short run has them all.
	if len(m.ways) == 0 {
		m.ways = []string{"main", "kept", "both", "file", "dismiss"}
	}
	way := pick(m.rng, m.ways)
	m.ways = slices.DeleteFunc(m.ways, func(other string) bool { return other == way })
	view := m.show(c.id)
	if view.State == gitshelf.AttentionResolved {
		m.t.Fatalf("step %d: item %s closed, and nobody had decided it", m.step, c.id)
	}
	meant := newIntent("the person who resolved "+c.id, c.meant.seen)
	resolution := gitshelf.Resolution{Seen: view.Version, Dismiss: way == "dismiss"}
	if !resolution.Dismiss {
		maps.Copy(meant.put, c.meant.put)
		maps.Copy(meant.taken, c.meant.taken)
		resolution.Keep = gitshelf.SideKept
		for _, disputed := range view.Conflicts {
			m.choose(&resolution, disputed, way, meant)
		}
	}
	if way != "main" && way != "dismiss" {
		// The writer's new lines land. Whether a removal does depends on the other side.
		maps.Copy(meant.wants, c.meant.wants)
		maps.DeleteFunc(meant.wants, func(_ string, there bool) bool { return !there })
	}
	m.record("a person", "resolve "+way, c.id, outline(view))
	_, err := m.API.ResolveAttention(m.t.Context(), m.name, c.id, resolution)
	if err != nil && strings.Contains(err.Error(), "would leave that text nowhere") && way != "both" {
		// The person follows the refusal's fix.
		m.ways = []string{"both"}
		m.decide(c)
		return
	}
	expect.NoError(m.t, err)
	m.observe(meant, true)
}

// choose decides one path, and adds to meant what the person sees that this does.
func (m *model) choose(resolution *gitshelf.Resolution, disputed gitshelf.Conflict, way string, meant intent) {
	mains, kepts := disputedLines(disputed)
	if disputed.Merged == nil && way != "main" {
		way = "kept"
	}
	for _, line := range kepts {
		meant.put[line] = meant.put[line] || way != "main"
		// The writer may have moved it here, from a file that does not conflict.
		meant.taken[line] = meant.taken[line] || way == "main" && meant.put[line]
	}
	for _, line := range mains {
		meant.taken[line] = meant.taken[line] || way == "kept"
	}
	if way != "file" {
		resolution.Sides = append(resolution.Sides, gitshelf.PathSide{Path: disputed.Path, Keep: gitshelf.Side(way)})
		return
	}
	own := m.newLines(1)
	meant.put[strings.TrimSpace(own)], meant.wants[strings.TrimSpace(own)] = true, true
	content := withoutMarkers(*disputed.Merged.Text) + own
	resolution.Files = append(resolution.Files, gitshelf.FileEdit{Path: disputed.Path, Content: []byte(content)})
}

// disputedLines returns each side's lines between the markers, or all of them if nothing is merged.
func disputedLines(disputed gitshelf.Conflict) (mains, kepts []string) {
	linesOf := func(file *gitshelf.ConflictFile) []string {
		if file == nil || file.Text == nil {
			return nil
		}
		return strings.Split(*file.Text, "\n")
	}
	if disputed.Merged == nil {
		return linesOf(disputed.Main), linesOf(disputed.Kept)
	}
	var side *[]string
	for _, line := range linesOf(disputed.Merged) {
		switch {
		case strings.HasPrefix(line, "<<<<<<<"):
			side = &mains
		case strings.HasPrefix(line, "======="):
			side = &kepts
		case strings.HasPrefix(line, ">>>>>>>"):
			side = nil
		case side != nil:
			*side = append(*side, line)
		}
	}
	return mains, kepts
}

func withoutMarkers(marked string) (text string) {
	for line := range strings.Lines(marked) {
		if strings.HasPrefix(line, "line ") {
			text += line
		}
	}
	return text
}

// finish lands or decides all that is left, after which every checkout must come to main.
func (m *model) finish() {
	for _, a := range m.agents {
		m.step++
		a.send()
	}
	for len(m.open) > 0 {
		m.step++
		m.resolveOne()
	}
	for _, a := range m.agents {
		a.Git("pull", "--quiet", "--ff-only")
		a.inSync()
	}
	m.t.Logf("%d landings: %v", len(m.landedBy), m.counts)
}
