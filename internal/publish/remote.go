package publish

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repourl"
)

// remote is the job's URL, reached from the push's repository.
type remote struct {
	job  Job
	repo *repository
	url  repourl.URL
}

func openRemote(job Job, repo *repository) (remote, error) {
	url, err := repourl.Parse(job.URL)
	if err != nil {
		return remote{}, err
	}
	return remote{job: job, repo: repo, url: url}, repo.git(nil, nil, "config", "remote.origin.url", url.String())
}

func (r remote) String() string { return r.url.String() }

func (r remote) close() {}

func (r remote) run(ctx context.Context, args ...string) (string, error) {
	basic := base64.StdEncoding.EncodeToString([]byte("git:" + r.job.Credential.Password))
	env := []string{"GIT_CONFIG_PARAMETERS='http.followRedirects=false' 'lfs.locksverify=false' 'http.extraHeader=Authorization: Basic " + basic + "'"}
	if r.job.CAFile != "" {
		env = append(env, "GIT_SSL_CAINFO="+r.job.CAFile)
	}
	output, err := r.repo.runner.Output(ctx, git.Command{GitDir: r.repo.dir, Args: args, Env: env})
	if err != nil {
		return string(output), fmt.Errorf("%w\n%s", err, output)
	}
	return string(output), nil
}

func (r remote) fetch(ctx context.Context, refspecs ...string) error {
	_, err := r.run(ctx, append([]string{"fetch", "--quiet", "--prune", "--no-tags", "origin"}, refspecs...)...)
	return err
}

func (r remote) pushLFS(ctx context.Context, ref string) error {
	_, err := r.run(ctx, "lfs", "push", "origin", ref)
	return err
}

func (r remote) push(ctx context.Context, old, tip string) error {
	output, err := r.run(ctx, "push", "--porcelain", "--force-with-lease="+r.job.ref()+":"+old, "origin", tip+":"+r.job.ref())
	if err != nil && (strings.Contains(output, "(stale info)") || strings.Contains(err.Error(), "cannot lock ref")) {
		return errMoved
	}
	return err
}
