package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// Sweep removes unused blobs and expired deleted projects now. progress may be nil.
func (c *Client) Sweep(ctx context.Context, request gitshelf.SweepRequest, progress func(gitshelf.UpkeepStep)) (gitshelf.SweepReport, error) {
	return runUpkeep(ctx, c, to(routes.Sweep).with(request), progress,
		func(line wire.UpkeepLine) *gitshelf.SweepReport { return line.Sweep })
}

// Verify rebuilds a project from its journal and checks it, or every project if the
// request names none. Damage is in the result; an error means that the check was
// not made. progress may be nil.
func (c *Client) Verify(ctx context.Context, request gitshelf.VerifyRequest, progress func(gitshelf.UpkeepStep)) (gitshelf.Verification, error) {
	return runUpkeep(ctx, c, to(routes.Verify).with(request), progress,
		func(line wire.UpkeepLine) *gitshelf.Verification { return line.Verification })
}

// runUpkeep retries only the start, since the work may be long.
func runUpkeep[Result any](ctx context.Context, c *Client, r request, progress func(gitshelf.UpkeepStep), resultIn func(wire.UpkeepLine) *Result) (none Result, _ error) {
	response, err := retry(ctx, func() (*http.Response, error) { return c.send(ctx, r) })
	if err != nil {
		return none, err
	}
	defer closeBody(response)
	if mediaType(response) != wire.JSONLinesType {
		return none, c.foreignAnswer(response).refusal
	}
	for lines := json.NewDecoder(response.Body); ; {
		var line wire.UpkeepLine
		switch err := lines.Decode(&line); {
		case ctx.Err() != nil:
			return none, ctx.Err()
		case err != nil:
			return none, c.connectionFailure(err).refusal
		case line.Problem != nil:
			return none, &gitshelf.Error{Code: line.Problem.Code, Message: line.Problem.Detail, Fix: line.Problem.Fix}
		case resultIn(line) != nil:
			return *resultIn(line), nil
		case line.Step != nil && progress != nil:
			progress(*line.Step)
		}
	}
}

// Backup streams a backup of the whole server, for an admin. It is whole only
// if reading it ends in [io.EOF]. The caller closes it.
func (c *Client) Backup(ctx context.Context, options gitshelf.BackupOptions) (io.ReadCloser, error) {
	return c.download(ctx, to(routes.Backup).where(query{"skipMissing": boolean(options.SkipMissing)}), wire.BackupType)
}

func (c *Client) download(ctx context.Context, r request, contentType string) (io.ReadCloser, error) {
	// A proxy that compresses drops Content-Length, which shows a cut.
	r.header.Set("Accept-Encoding", "identity")
	return retry(ctx, func() (io.ReadCloser, error) {
		response, err := c.send(ctx, r)
		if err != nil {
			return nil, err
		}
		if mediaType(response) != contentType {
			defer closeBody(response)
			return nil, c.foreignAnswer(response)
		}
		return response.Body, nil
	})
}
