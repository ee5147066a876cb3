package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

var errLargePack = errors.New("the pack is too large for one step")

// spool holds a pack on disk, so that no git process waits for a remote.
type spool struct {
	file       *os.File
	size, most int64
	overflowed bool
}

func (p *spool) Write(data []byte) (int, error) {
	p.overflowed = int64(len(data)) > p.most-p.size
	if p.overflowed {
		return 0, errLargePack
	}
	n, err := p.file.Write(data)
	p.size += int64(n)
	return n, err
}

func (p *spool) content() *io.SectionReader { return io.NewSectionReader(p.file, 0, p.size) }

func (p *spool) discard() {
	_ = p.file.Close()
	_ = os.RemoveAll(filepath.Dir(p.file.Name()))
}

// pack gathers the objects that moves need. Deletions alone take no pack.
func (s *sender) pack(ctx context.Context, moves []remote.Command, maxBytes int64) (*spool, error) {
	dir, err := s.Copies.Scratch()
	if err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, "pack"))
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	pack := &spool{file: file, most: maxBytes}
	if slices.ContainsFunc(moves, func(move remote.Command) bool { return !move.New.IsZero() }) {
		err = s.Git.Run(ctx, git.Command{
			GitDir: s.snapshot.GitDir(), Args: s.packArgs(), Stdin: s.revisions(moves), Stdout: pack, Lengthy: true,
		})
	}
	if pack.overflowed {
		err = errLargePack
	}
	if err != nil {
		pack.discard()
		return nil, err
	}
	return pack, nil
}

func (s *sender) packArgs() []string {
	args := []string{"pack-objects", "--revs", "--stdout", "--quiet"}
	if s.far.TakesThinPacks() {
		args = append(args, "--thin")
	}
	if s.far.TakesOffsets() {
		args = append(args, "--delta-base-offset")
	}
	return args
}

func (s *sender) revisions(moves []remote.Command) io.Reader {
	var lines strings.Builder
	for _, move := range moves {
		if !move.New.IsZero() {
			lines.WriteString(move.New.String() + "\n")
		}
	}
	for _, id := range s.shared() {
		lines.WriteString("^" + id.String() + "\n")
	}
	return strings.NewReader(lines.String())
}
