package publish

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
)

// maxHeaderBytes bounds the stream's header, and the bundle's.
const maxHeaderBytes = 16 << 20

// receive asks the sandbox for its branch, and takes in the stream.
func (p *push) receive(ctx context.Context, sandbox Sandbox) error {
	have, err := p.git.Lines(nil, "rev-list", "--no-walk=unsorted", "--alternate-refs", "--stdin")
	if err != nil {
		return err
	}
	limit := p.Limits.orDefaults().Time
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		refusal.New(gitshelf.ErrUnavailable, "the sandbox did not send its branch within %s", limit).Fix("push again:%s", p.thenPush()))
	defer cancel()
	stream, writer := io.Pipe()
	context.AfterFunc(ctx, func() { _ = stream.Close() })
	exported := make(chan error, 1)
	go func() {
		exported <- sandbox.Export(ctx, export.Request{Slot: p.Slot, Have: have, HaveLFS: p.record.Uploaded}, writer)
		_ = writer.Close()
	}()

	err = p.readStream(bufio.NewReader(stream))
	// When the sandbox failed first, its error says more than a stream that ends early.
	endedFirst, stopped := len(exported) > 0, context.Cause(ctx)
	cancel()
	switch exportErr := <-exported; {
	case stopped != nil:
		return stopped
	case endedFirst && exportErr != nil:
		return exportErr
	case err != nil:
		return err
	}
	return p.checkWhole(have)
}

func (p *push) malformed(format string, args ...any) error {
	return refusal.Invalid("the sandbox sent a malformed stream: "+format, args...).
		Fix("push again, once nothing in the sandbox is changing the branch:%s", p.thenPush())
}

func (p *push) readStream(stream *bufio.Reader) error {
	budget := maxHeaderBytes
	line, err := readLine(stream, &budget)
	if err == nil {
		err = json.Unmarshal(line, &p.header)
	}
	if err != nil {
		return p.malformed("its header: %v", err)
	}
	ids := append(present(p.header.Published), p.header.Commit)
	for _, stray := range p.header.Strays {
		ids = append(append(ids, stray.Tip), stray.Commits...)
	}
	if at := slices.IndexFunc(ids, func(id string) bool { return !gitquery.IsID(id) }); at >= 0 {
		return p.malformed("%.64q is not a commit's id", ids[at])
	}
	if err := p.receiveLFS(stream); err != nil {
		return err
	}
	if _, err := stream.Peek(1); errors.Is(err, io.EOF) {
		return nil
	}
	if err := skipBundleHeader(stream); err != nil {
		return p.malformed("its bundle: %v", err)
	}
	return p.index(stream)
}

func readLine(stream *bufio.Reader, budget *int) (line []byte, err error) {
	for {
		part, err := stream.ReadSlice('\n')
		*budget -= len(part)
		if *budget < 0 {
			return nil, errors.New("it is too long")
		}
		line = append(line, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// skipBundleHeader passes over the refs and prerequisites, of which none is believed.
func skipBundleHeader(stream *bufio.Reader) error {
	budget := maxHeaderBytes
	line, err := readLine(stream, &budget)
	if err == nil && string(line) != "# v2 git bundle\n" {
		return fmt.Errorf("it starts with %.32q", line)
	}
	for err == nil && string(line) != "\n" {
		line, err = readLine(stream, &budget)
	}
	return err
}

func (p *push) index(stream io.Reader) error {
	limit := p.Limits.orDefaults().PackBytes
	// git starts once the stream has ended, so the sandbox cannot keep it waiting.
	pack, err := os.Create(filepath.Join(p.dir, "incoming"))
	if err != nil {
		return err
	}
	defer func() { _, _ = pack.Close(), os.Remove(pack.Name()) }()
	size, err := io.Copy(pack, io.LimitReader(stream, limit+1))
	if err != nil {
		return err
	}
	if size > limit {
		return refusal.New(gitshelf.ErrTooLarge, "the branch adds more than %s to the repository", humanize.IBytes(uint64(limit))).
			Fix("take the large files out of its commits, or move them to LFS with git lfs migrate import, and push again")
	}
	err = p.git(io.NewSectionReader(pack, 0, size), nil, "index-pack", "--stdin", "--fix-thin", "--strict")
	if exit, ok := errors.AsType[*git.ExitError](err); ok {
		return refusal.New(gitshelf.ErrRefused, "git does not accept the branch's objects: %s", exit.Stderr).
			Fix("amend or drop the commits that hold those objects, and push again")
	}
	return err
}

// checkWhole sees that the header names a commit, and that nothing under it is missing.
func (p *push) checkWhole(have []string) error {
	id, err := p.git.Commit(p.header.Commit)
	if err != nil {
		return err
	}
	if id != p.header.Commit {
		return p.malformed("it holds no commit %s", p.header.Commit)
	}
	if p.header.Published != "" {
		if p.header.Published, err = p.git.Commit(p.header.Published); err != nil {
			return err
		}
	}
	_, err = p.git.Walk(present(id, p.header.Published), have, "--objects", "--quiet")
	if exit, ok := errors.AsType[*git.ExitError](err); ok {
		return p.malformed("%s", exit.Stderr)
	}
	return err
}
