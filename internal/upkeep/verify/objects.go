package verify

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// checkConnected walks from every ref. index-pack has hashed each object already.
func (r *rebuild) checkConnected(ctx context.Context) error {
	err := r.git(ctx, nil, nil, "rev-list", "--objects", "--all", "--quiet")
	if exit, failed := errors.AsType[*git.ExitError](err); failed && exit.Status > 0 && ctx.Err() == nil {
		r.damaged(gitshelf.DamageObjects, r.fix(), "%s lacks an object that a ref needs: %.300s", r.name, strings.Join(strings.Fields(exit.Stderr), " "))
		return nil
	}
	return err
}

// output runs git into a file, since a list of objects can be long.
func (r *rebuild) output(ctx context.Context, stdin io.Reader, args ...string) (*os.File, error) {
	file, err := os.CreateTemp(r.gitDir, "output")
	if err != nil {
		return nil, err
	}
	if err = r.git(ctx, stdin, file, args...); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// lookUp has cat-file, in that mode, answer here for the ids that another
// rebuild's command lists.
func (r *rebuild) lookUp(ctx context.Context, mode string, in *rebuild, list ...string) (*os.File, error) {
	ids, err := in.output(ctx, nil, list...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = ids.Close() }()
	return r.output(ctx, ids, "cat-file", "--buffer", mode)
}

// checkHolds finds objects that a checkpoint dropped. No ref needs them now, and
// a later push may.
func (r *rebuild) checkHolds(ctx context.Context, earlier *rebuild) error {
	answers, err := r.lookUp(ctx, "--batch-check=%(objectname)", earlier, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
	if err != nil {
		return err
	}
	defer func() { _ = answers.Close() }()
	lines := bufio.NewScanner(answers)
	for lines.Scan() {
		if id, missing := strings.CutSuffix(lines.Text(), " missing"); missing {
			r.find(gitshelf.DamageObjects, restoreFix, "the newest checkpoint lacks object %s, which %s has", id, earlier.name)
			return nil
		}
	}
	return lines.Err()
}

// pointers returns those that a shelf's rules made sure of: the ones in plain
// form, on a branch.
func (r *rebuild) pointers(ctx context.Context) (found []lfspointer.Pointer, _ error) {
	answers, err := r.lookUp(ctx, "--batch=%(objecttype) %(objectsize)", r, "rev-list", "--objects", "--no-object-names", "--branches",
		"--filter-provided-objects", "--filter=object:type=blob", fmt.Sprintf("--filter=blob:limit=%d", lfspointer.MaxBytes))
	if err != nil {
		return nil, err
	}
	defer func() { _ = answers.Close() }()
	for objects := bufio.NewReader(answers); ; {
		if _, err := objects.Peek(1); errors.Is(err, io.EOF) {
			return found, nil
		}
		var size int
		if _, err := fmt.Fscanf(objects, "blob %d\n", &size); err != nil {
			return nil, fmt.Errorf("read git cat-file: %w", err)
		}
		content := make([]byte, size+1)
		if _, err := io.ReadFull(objects, content); err != nil {
			return nil, fmt.Errorf("read git cat-file: %w", err)
		}
		if p, ok := lfspointer.Parse(content[:size]); ok && bytes.Equal(p.Encode(), content[:size]) {
			found = append(found, p)
		}
	}
}
