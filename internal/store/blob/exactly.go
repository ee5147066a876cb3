package blob

import (
	"cmp"
	"context"
	"fmt"
	"io"
)

// Exactly reads size bytes of content. It hands over the last of them only once
// content has ended there without an error, so whoever got size bytes got
// content that passed its own checks, even if it never reads to the end.
// Reads fail once ctx ends.
func Exactly(ctx context.Context, content io.Reader, size int64) io.Reader {
	return &exactReader{ctx: ctx, content: content, size: size}
}

type exactReader struct {
	ctx        context.Context
	content    io.Reader
	size, read int64
	end        error
}

func (r *exactReader) Read(p []byte) (n int, err error) {
	if err := cmp.Or(r.end, r.ctx.Err()); err != nil {
		return 0, err
	}
	if left := r.size - r.read; left > 0 {
		n, err = r.content.Read(p[:min(int64(len(p)), left)])
		r.read += int64(n)
	}
	if err == nil && r.read >= r.size {
		err = r.probe()
	}
	ended := err == io.EOF //nolint:errorlint // a wrapped io.EOF is a failure
	if ended && r.read != r.size {
		ended, err = false, fmt.Errorf("the content has %d of the %d bytes declared: %w", r.read, r.size, io.ErrUnexpectedEOF)
	}
	r.end = err
	if err != nil && !ended {
		return 0, err
	}
	return n, err
}

// probe asks for one byte more, which reaches the end, where a verifying reader
// gives its verdict.
func (r *exactReader) probe() error {
	if _, err := io.ReadFull(r.content, make([]byte, 1)); err != nil {
		return err
	}
	return fmt.Errorf("the content is longer than the %d bytes declared", r.size)
}
