package slot

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/systemca"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// The files in Spec.Scratch that the sandbox's ~/.gitconfig leads to.
const (
	settingsFile    = "gitconfig"
	lfsSettingsFile = "gitconfig-lfs"
	bundleFile      = "ca-bundle.pem"
)

// transport marks a URL that git is to read through the cache.
const transport = "gitshelf-cache"

// Configure makes every git in the sandbox read through the cache what that
// serves, and trust the private authority. It keeps what ~/.gitconfig has.
func Configure(spec sandbox.Spec) error {
	if len(spec.Slots)+len(spec.Reads) == 0 && spec.CAFile == "" {
		return nil
	}
	if err := errors.Join(writeBundle(spec), writeRoutes(spec, nil)); err != nil {
		return err
	}
	include := git.Setting{Key: "include.path", Value: filepath.Join(spec.Scratch, settingsFile)}
	file, err := os.OpenFile(filepath.Join(spec.Home, ".gitconfig"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o664)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(file.Name())
	if err == nil && !strings.Contains(string(text), include.Lines()) {
		_, err = file.WriteString("\n" + include.Lines())
	}
	return errors.Join(err, file.Close())
}

// writeBundle joins the private authority to those of the image that it runs in, since git takes one file for all.
func writeBundle(spec sandbox.Spec) error {
	if spec.CAFile == "" {
		return nil
	}
	private, err := os.ReadFile(spec.CAFile)
	if err != nil {
		return err
	}
	return writeIfChanged(filepath.Join(spec.Scratch, bundleFile), slices.Concat(private, []byte("\n"), systemca.Read()))
}

// learnRoutes adds the submodules that the cache now knows of.
func learnRoutes(ctx context.Context, spec sandbox.Spec, from mount.Reader) error {
	submodules, err := from.Submodules(ctx)
	if err != nil {
		return err
	}
	return writeRoutes(spec, submodules)
}

func writeRoutes(spec sandbox.Spec, submodules []string) error {
	helper := func(command string) string {
		return strings.Join([]string{Verb, shell.Quote(specFlag + spec.File), command}, " ")
	}
	settings := []git.Setting{
		{Key: "alias.remote-" + transport, Value: "!" + shell.Quote(spec.Helper) + " " + helper(readCommand)},
		{Key: "protocol." + transport + ".allow", Value: "always"},
	}
	if spec.CAFile != "" {
		settings = append(settings, git.Setting{Key: "http.sslCAInfo", Value: filepath.Join(spec.Scratch, bundleFile)})
	}
	if spec.Shelf != nil {
		// Of the rules that match a URL, the longest wins, and then the first.
		settings = append(settings, unchanged(spec.Shelf.CloneURL), unchanged(spec.Shelf.Server+"/api/"))
	}
	starts := routed(spec, submodules)
	for _, start := range starts {
		settings = append(settings, route(start)...)
		// git matches by letters, so acme/app would take in acme/app-docs. The helper
		// lets any such go its usual way, but git-lfs could not tell where that is.
		if !isFolder(start) && !slices.ContainsFunc(starts, func(other string) bool { return other != start && strings.HasPrefix(start, other) }) {
			settings = append(settings, unchanged(start+"-"), unchanged(start+"_"))
		}
	}
	return errors.Join(
		writeIfChanged(filepath.Join(spec.Scratch, lfsSettingsFile), lines(lfsSettings(spec.Helper, helper(readLFSCommand)))),
		writeIfChanged(filepath.Join(spec.Scratch, settingsFile), lines(settings)))
}

// routed lists how the URLs start that go through the cache. None lies under another.
func routed(spec sandbox.Spec, submodules []string) (starts []string) {
	urls := slices.Clone(submodules)
	for _, slot := range spec.Slots {
		urls = append(urls, slot.URL)
	}
	for _, url := range urls {
		if u, err := repourl.Parse(url); err == nil {
			starts = append(starts, u.Spellings()...)
		}
	}
	for _, match := range spec.Reads {
		starts = append(starts, repourl.PrefixSpellings(match)...)
	}
	slices.Sort(starts)
	folders := slices.DeleteFunc(slices.Clone(starts), func(start string) bool { return !isFolder(start) })
	return slices.DeleteFunc(slices.Compact(starts), func(start string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return start != folder && strings.HasPrefix(start, folder) })
	})
}

func isFolder(start string) bool {
	return strings.HasSuffix(start, "/") || strings.HasSuffix(start, ":")
}

var globEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "?", `\?`, "*", `\*`)

// route sends the fetches of URLs with that start to the helper, and leaves their pushes alone.
func route(start string) []git.Setting {
	settings := []git.Setting{
		{Key: "url." + transport + "::" + start + ".insteadOf", Value: start},
		{Key: "url." + start + ".pushInsteadOf", Value: start},
	}
	endings := []string{"*", "*/**"}
	if !isFolder(start) {
		endings = []string{"", ".git", "/**"}
	}
	for _, ending := range endings {
		condition := "hasconfig:remote.*.url:" + globEscapes.Replace(start) + ending
		settings = append(settings, git.Setting{Key: "includeIf." + condition + ".path", Value: lfsSettingsFile})
	}
	return settings
}

func unchanged(start string) git.Setting {
	return git.Setting{Key: "url." + start + ".insteadOf", Value: start}
}

func lines(settings []git.Setting) (text []byte) {
	for _, setting := range settings {
		text = append(text, setting.Lines()...)
	}
	return text
}

func writeIfChanged(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	return durable.WriteFile(path, content, 0o664)
}
