package loading

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

const (
	// markerFile is in each folder that is wholly ours.
	markerFile = ".gitshelf"

	blockStart = "<!-- gitshelf: from here to the end mark, text comes from the shelf and is replaced -->\n"
	blockEnd   = "<!-- gitshelf: end -->\n"
)

type file struct {
	content    []byte
	executable bool
}

// markerOf names the folder, so that a user's copy of one of ours is theirs.
func markerOf(dir string) string {
	return "gitshelf-sandbox writes the folder " + filepath.Base(dir) + " from the shelf, and undoes changes to it.\n"
}

func isOurs(dir string) bool {
	info, err := os.Lstat(dir)
	marker, _ := os.ReadFile(filepath.Join(dir, markerFile)) // Most folders have none.
	return dir != "" && err == nil && info.IsDir() && string(marker) == markerOf(dir)
}

// isTheirs is false of an empty folder, which a load that was killed may have left.
func isTheirs(dir string) bool {
	info, err := os.Lstat(dir)
	if err != nil || isOurs(dir) {
		return false
	}
	inside, err := os.ReadDir(dir)
	return !info.IsDir() || err != nil || len(inside) > 0
}

func removeFolder(dir string) error {
	if !isOurs(dir) {
		return nil
	}
	return os.RemoveAll(dir)
}

// mirrorFolder makes files the whole content of a folder of ours.
func mirrorFolder(dir string, files map[string]file) error {
	switch {
	case len(files) == 0:
		return removeFolder(dir)
	case isTheirs(dir):
		return refusal.Failure("%q was not made by gitshelf, and is left alone", dir).Fix("rename it, and run gitshelf-sandbox setup")
	}
	if err := putFile(filepath.Join(dir, markerFile), file{content: []byte(markerOf(dir))}); err != nil {
		return err
	}
	if err := prune(dir, "", files); err != nil {
		return err
	}
	for name, wanted := range files {
		if err := putFile(filepath.Join(dir, name), wanted); err != nil {
			return err
		}
	}
	return nil
}

// prune removes what files lacks from the folder at prefix, and any link, which a write would follow.
func prune(dir, prefix string, files map[string]file) error {
	present, err := os.ReadDir(filepath.Join(dir, prefix))
	for _, found := range present {
		name := prefix + found.Name()
		_, wanted := files[name]
		switch {
		case found.IsDir() && holdsAny(files, name+"/"):
			err = errors.Join(err, prune(dir, name+"/", files))
		case name != markerFile && (!wanted || !found.Type().IsRegular()):
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	return err
}

func holdsAny(files map[string]file, folder string) bool {
	for name := range files {
		if strings.HasPrefix(name, folder) {
			return true
		}
	}
	return false
}

// putFile does not sync, since the next load mends a file of ours.
func putFile(path string, wanted file) error {
	mode := fs.FileMode(0o644)
	if wanted.executable {
		mode = 0o755
	}
	if info, err := os.Lstat(path); err == nil {
		present, err := os.ReadFile(path)
		if err == nil && bytes.Equal(present, wanted.content) && info.Mode()&0o100 == mode&0o100 {
			return nil
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, wanted.content, mode)
}

// readShared returns the text of a file that the user writes too, or "" if there is none.
func readShared(path string) (string, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	text, isText := textfile.Decode(content)
	if err == nil && !isText {
		err = leftAlone(path, errors.New("it is not UTF-8 text"))
	}
	return text, err
}

func leftAlone(path string, why error) error {
	return refusal.Failure("%q is left alone: %w", path, why).Fix("mend it, and run gitshelf-sandbox setup")
}

// editShared changes such a file, through its link if it is one. It keeps the mode, and removes a plain file that has become empty.
func editShared(path string, edit func(text string) (string, error)) error {
	before, err := readShared(path)
	if err != nil {
		return err
	}
	after, err := edit(before)
	if err != nil {
		return leftAlone(path, err)
	}
	if after == before {
		return nil
	}
	link, err := os.Lstat(path)
	if err != nil {
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(after), 0o600))
	}
	if after == "" && link.Mode().IsRegular() {
		return os.Remove(path)
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return leftAlone(path, err)
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	return durable.WriteFile(target, []byte(after), info.Mode().Perm())
}

// cutBlock returns the user's text before and after our block. Without one, all of it is after.
func cutBlock(text string) (before, after string, _ error) {
	// An editor may have changed the line endings.
	before, rest, found := strings.Cut(text, strings.TrimSpace(blockStart))
	if !found {
		return "", text, nil
	}
	if _, after, found = strings.Cut(rest, strings.TrimSpace(blockEnd)); !found {
		return "", "", errors.New("the block that gitshelf wrote has lost its last line, " + strings.TrimSpace(blockEnd))
	}
	return before, strings.TrimPrefix(strings.TrimPrefix(after, "\r"), "\n"), nil
}

// putBlock sets our block, or removes it if that is "". A new one goes first, where no
// stray backtick of the user's can undo its quoting.
func putBlock(path, block string) error {
	if block != "" {
		// No text from the shelf can end the block, and so outlive it.
		block = blockStart + strings.ReplaceAll(block, "<!-- gitshelf:", "<!-- gitshelf ") + blockEnd
	}
	return editShared(path, func(text string) (string, error) {
		before, after, err := cutBlock(text)
		return before + block + after, err
	})
}

// chooseShared returns the file that an agent reads, of those that it tries, and the bytes that the user has in it.
func chooseShared(paths []string) (chosen string, theirs int) {
	for _, chosen = range paths {
		text, _ := readShared(chosen) // putBlock reports what is wrong with it
		before, after, _ := cutBlock(text)
		if strings.TrimSpace(before+after) != "" {
			return chosen, len(before + after)
		}
	}
	return chosen, 0
}
