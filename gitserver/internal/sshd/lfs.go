package sshd

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

// lfsGrant tells git-lfs where the batch API is and how to get in.
type lfsGrant struct {
	Href   string `json:"href"`
	Header struct {
		Authorization string
	} `json:"header"`
	// ExpiresIn is in seconds, which a client with a wrong clock also gets right.
	ExpiresIn int `json:"expires_in"`
}

func (s *Server) authenticateLFS(ctx context.Context, call access.Call, c command, out io.Writer) error {
	action, access := auth.ReadProject, gitshelf.AccessRead
	if c.upload {
		action, access = auth.WriteProject, gitshelf.AccessWrite
	}
	if err := s.Service.Access.Authorize(ctx, call, c.project, action); err != nil {
		return err
	}
	project, err := s.Service.Projects.Get(ctx, call, c.project)
	if err != nil {
		return err
	}
	if s.PublicURL == "" {
		return refusal.New(gitshelf.ErrUnavailable, "the server does not know its own HTTP address, where large files go").
			Fix("start it with a public URL")
	}
	secret, expiresAt, err := s.Authority.DelegateLFS(ctx, call.Caller, auth.Target{Name: project.Name, UID: project.UID}, access)
	if err != nil {
		return err
	}
	grant := lfsGrant{Href: s.PublicURL + "/" + project.Name + ".git/info/lfs", ExpiresIn: int(time.Until(expiresAt).Seconds())}
	grant.Header.Authorization = "Bearer " + secret
	return json.NewEncoder(out).Encode(grant)
}
