package gitquery

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	runner "github.com/gitshelf/gitshelf/internal/git"
)

const maxSettingsBytes = 1 << 20

// Settings are those of a file in git's config format, in its order.
type Settings []runner.Setting

// Get returns the value that counts, or "".
func (s Settings) Get(key string) (value string) {
	for _, setting := range s {
		if setting.Key == key {
			value = setting.Value
		}
	}
	return value
}

// Settings reads a file of a commit, such as .gitmodules. One that is absent or malformed has none.
func (git Git) Settings(commit, file string) (all Settings, _ error) {
	// git config --blob would not pass over a byte order mark, as it does in a checkout's file.
	var listing string
	err := git.Stream(nil, []string{"cat-file", "blob", commit + ":" + file}, func(blob *bufio.Reader) error {
		text, err := io.ReadAll(io.LimitReader(blob, maxSettingsBytes))
		if err == nil && len(text) > 0 {
			listing, err = git.Text(bytes.NewReader(text), "config", "--file", "-", "--no-includes", "--null", "--list")
		}
		return err
	})
	if _, failed := errors.AsType[*runner.ExitError](err); failed {
		return nil, nil
	}
	for setting := range strings.FieldsFuncSeq(listing, func(r rune) bool { return r == 0 }) {
		key, value, hasValue := strings.Cut(setting, "\n")
		if !hasValue {
			value = "true"
		}
		all = append(all, runner.Setting{Key: key, Value: value})
	}
	return all, err
}

// Submodule is one that a commit's .gitmodules names and its tree pins.
type Submodule struct {
	// URL is as it was written, and may be relative.
	Path, URL, Commit string
}

// Submodules lists those of a commit.
func (git Git) Submodules(commit string) (all []Submodule, _ error) {
	settings, err := git.Settings(commit, ".gitmodules")
	if len(settings) == 0 {
		return nil, err
	}
	urls := map[string]string{}
	for _, setting := range settings {
		if section, ok := strings.CutSuffix(setting.Key, ".path"); ok && strings.HasPrefix(section, "submodule.") {
			urls[strings.TrimRight(setting.Value, "/")] = settings.Get(section + ".url")
		}
	}
	// With -d it lists only folders and submodules.
	listing, err := git.Text(nil, "ls-tree", "-r", "-d", "-z", commit)
	for entry := range strings.SplitSeq(listing, "\x00") {
		header, path, _ := strings.Cut(entry, "\t")
		if pinned, ok := strings.CutPrefix(header, "160000 commit "); ok && urls[path] != "" {
			all = append(all, Submodule{Path: path, URL: urls[path], Commit: pinned})
		}
	}
	return all, err
}
