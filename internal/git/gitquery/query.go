// Package gitquery asks a repository about its objects, however git is started for it.
package gitquery

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// Git runs git in one repository.
type Git func(stdin io.Reader, stdout io.Writer, args ...string) error

var idPattern = regexp.MustCompile(`^[0-9a-f]{40}$`)

// IsID reports whether text is a whole object id, and so cannot be read as an option or a name.
func IsID(text string) bool { return idPattern.MatchString(text) }

// Not marks commits whose history a walk leaves out.
func Not(ids ...string) (revisions []string) {
	for _, id := range ids {
		revisions = append(revisions, "^"+id)
	}
	return revisions
}

// Input gives lines to a command's --stdin.
func Input(lines []string) io.Reader {
	if len(lines) == 0 {
		return strings.NewReader("")
	}
	return strings.NewReader(strings.Join(lines, "\n") + "\n")
}

// Text returns what git prints, without the last line's end.
func (git Git) Text(stdin io.Reader, args ...string) (string, error) {
	var stdout bytes.Buffer
	err := git(stdin, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// Lines feeds lines to git, and returns those that it prints.
func (git Git) Lines(input []string, args ...string) ([]string, error) {
	text, err := git.Text(Input(input), args...)
	if err != nil || text == "" {
		return nil, err
	}
	return strings.Split(text, "\n"), nil
}

// Walk lists the commits that tips reach and others do not, with rev-list's options.
func (git Git) Walk(tips, others []string, options ...string) ([]string, error) {
	if len(tips) == 0 {
		return nil, nil
	}
	return git.Lines(slices.Concat(tips, Not(others...)), slices.Concat([]string{"rev-list"}, options, []string{"--stdin"})...)
}

// Commits returns the ids of those names that lead to a commit here, in order.
func (git Git) Commits(names ...string) (ids []string, err error) {
	var input []string
	for _, name := range names {
		input = append(input, name+"^{commit}")
	}
	lines, err := git.Lines(input, "cat-file", "--batch-check=%(objectname)", "--buffer")
	return slices.DeleteFunc(lines, func(line string) bool { return !IsID(line) }), err
}

// Commit returns the id of the first name that leads to a commit, or "".
func (git Git) Commit(names ...string) (string, error) {
	ids, err := git.Commits(names...)
	return cmp.Or(ids...), err
}

// Ref returns the id of the ref with exactly this name, or "". As a revision,
// the name of an absent ref could pass for the output of git describe.
func (git Git) Ref(name string) (string, error) {
	lines, err := git.Lines(nil, "for-each-ref", "--format=%(refname) %(objectname)", name)
	for _, line := range lines {
		if id, ok := strings.CutPrefix(line, name+" "); ok {
			return id, err
		}
	}
	return "", err
}

// Stream hands what git prints to read as it comes. git is stopped when read returns.
func (git Git) Stream(stdin io.Reader, args []string, read func(*bufio.Reader) error) error {
	output, input := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		input.CloseWithError(git(stdin, input, args...))
	}()
	defer func() { _ = output.Close(); <-done }()
	return read(bufio.NewReader(output))
}

// Open calls visit with the content of each object, in order. visit need not read all of it.
func (git Git) Open(ids []string, visit func(id string, size int64, content io.Reader) error) error {
	if len(ids) == 0 {
		return nil
	}
	return git.Stream(Input(ids), []string{"cat-file", "--batch=%(objectsize)", "--buffer"}, func(reader *bufio.Reader) error {
		for _, id := range ids {
			content := io.LimitedReader{R: reader}
			_, err := fmt.Fscanf(reader, "%d\n", &content.N)
			if err == nil {
				err = visit(id, content.N, &content)
			}
			if err == nil {
				_, err = io.CopyN(io.Discard, reader, content.N+int64(len("\n")))
			}
			if err != nil {
				return fmt.Errorf("read object %s: %w", id, err)
			}
		}
		return nil
	})
}

// Read is like Open, for objects that the caller knows to be small.
func (git Git) Read(ids []string, visit func(id string, content []byte)) error {
	return git.Open(ids, func(id string, size int64, reader io.Reader) error {
		content := make([]byte, size)
		_, err := io.ReadFull(reader, content)
		if err == nil {
			visit(id, content)
		}
		return err
	})
}

// LFSObjects lists what the pointers name that tip's history adds to that of
// others. Like git-lfs, it goes by content and reads no attributes.
func (git Git) LFSObjects(tip string, others []string) (objects []lfspointer.Pointer, err error) {
	small, err := git.Walk([]string{tip}, others, "--objects", "--no-object-names",
		"--filter=combine:object:type=blob+blob:limit=1024", "--filter-provided-objects")
	if err != nil || len(small) == 0 {
		return nil, err
	}
	seen := map[lfspointer.Pointer]bool{}
	err = git.Read(small, func(_ string, content []byte) {
		// git-lfs never transfers an empty object.
		if object, ok := lfspointer.Parse(content); ok && object.Size > 0 && !seen[object] {
			seen[object] = true
			objects = append(objects, object)
		}
	})
	return objects, err
}
