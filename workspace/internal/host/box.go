package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/privateca"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/sandbox/relay"
)

// The folder that a sandbox has read-only, and its files.
const (
	runDir    = "run"
	specFile  = "spec.json"
	tokenFile = "token"
	// authorityFile has the private authority, and caFile the same if the server's certificate comes from it.
	authorityFile   = "authority.pem"
	caFile          = "ca.pem"
	readerSocket    = "reader.sock"
	relaySocket     = "server.sock"
	publisherSocket = "publisher.sock"
)

// site is a sandbox's box with the runtime that runs it.
type site struct {
	Runtime
	box    Box
	view   Mounts
	record record
}

func (e *Executor) site(f folder, r record) (site, error) {
	runtime, err := e.runtime(r)
	if err != nil {
		return site{}, err
	}
	s := site{Runtime: runtime, record: r, box: Box{ID: r.Start, Plan: r.Plan, Dir: f.path(boxDir), Mounts: mounts(f, r)}}
	s.view = runtime.View(s.box)
	s.box.Env = s.env()
	return s, nil
}

func mounts(f folder, r record) Mounts {
	m := Mounts{
		Work: f.path(boxDir, "work"), Scratch: f.path(boxDir, "scratch"), Home: f.path(boxDir, "home"),
		Run: f.path(boxDir, runDir), Helper: f.path(boxDir, "bin", helperName),
	}
	if r.Plan.Project != "" {
		m.Project = f.path(boxDir, "project")
	}
	for _, slot := range r.Slots {
		m.Caches = append(m.Caches, slot.Cache)
	}
	for _, secret := range r.Plan.Secrets {
		m.Secrets = append(m.Secrets, f.path(boxDir, "secrets", secret.Secret))
	}
	return m
}

func (s site) env() []string {
	env := slices.Concat([]string{"HOME=" + s.view.Home}, s.box.Plan.Env, s.spec().Env(filepath.Join(s.view.Run, specFile)))
	for i, secret := range s.box.Plan.Secrets {
		env = append(env, sandbox.SecretEnv(secret.Secret, s.view.Secrets[i]))
	}
	return env
}

// relayed returns the server's HOST:PORT if the sandbox needs a relay to it, or "".
func (s site) relayed() string {
	server, err := url.Parse(s.record.Server)
	if err != nil || s.record.Plan.Project == "" || s.SharesLoopback() {
		return ""
	}
	address := net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), map[string]string{"http": "80", "https": "443"}[server.Scheme]))
	if !relay.IsLoopback(address) {
		return ""
	}
	return address
}

func (s site) spec() sandbox.Spec {
	r, p := s.record, s.record.Plan
	spec := sandbox.Spec{
		Name: p.Name, Start: r.Start, Helper: s.view.Helper, Scratch: s.view.Scratch, Work: s.view.Work, Home: s.view.Home,
		NoAgents: p.NoAgents, Person: p.Person, Branch: p.Branch, ReviewSHA: p.ReviewSHA, File: filepath.Join(s.view.Run, specFile),
	}
	if !r.Closing {
		spec.Command = p.Command
	}
	for i, cache := range s.view.Caches {
		slot := p.Slots[i]
		spec.Slots = append(spec.Slots, sandbox.Slot{
			Name: slot.Name, URL: slot.URL, Ref: slot.Ref, Sparse: slot.Sparse, Cache: cache,
			CheckPublishable: slot.Push != nil && r.Fallback == gitshelf.SandboxFailed,
			AgentPushes:      slot.Push != nil && slot.Push.Agent,
			PullRequest:      slot.Push != nil && slot.Push.PullRequest != nil,
		})
	}
	if r.reads() {
		spec.Reads, spec.Reader = p.Reads, filepath.Join(s.view.Run, readerSocket)
	}
	if _, err := os.Stat(filepath.Join(s.box.Mounts.Run, authorityFile)); err == nil {
		spec.CAFile = filepath.Join(s.view.Run, authorityFile)
	}
	if r.pushes() {
		spec.Publisher = filepath.Join(s.view.Run, publisherSocket)
	}
	if p.Project != "" {
		spec.Shelf = s.shelf()
	}
	if r.Saves {
		spec.Saving = s.saving()
	}
	if address := s.relayed(); address != "" {
		spec.Relays = []sandbox.Relay{{Listen: address, Socket: filepath.Join(s.view.Run, relaySocket)}}
	}
	return spec
}

func (s site) shelf() *sandbox.Shelf {
	r := s.record
	shelf := &sandbox.Shelf{
		Project: r.Plan.Project, Demand: r.Plan.Demand, Server: r.Server, CloneURL: r.Server + "/" + r.Plan.Project + ".git",
		Dir: s.view.Project, TokenFile: filepath.Join(s.view.Run, tokenFile),
	}
	if _, err := os.Stat(filepath.Join(s.box.Mounts.Run, caFile)); err == nil {
		shelf.CAFile = filepath.Join(s.view.Run, caFile)
	}
	// A lost sandbox still has its checkout, which is newer than anything parked.
	if r.Fallback == gitshelf.SandboxSuspended {
		shelf.Restore = r.Parked
	}
	return shelf
}

// makeMounts makes what the box mounts. What is there from an earlier start stays.
func (s site) makeMounts() error {
	m := s.box.Mounts
	var err error
	for _, dir := range slices.Concat([]string{m.Work, m.Project, m.Scratch, m.Home, m.Run, filepath.Dir(m.Helper)}, m.Secrets) {
		if dir != "" {
			err = errors.Join(err, makeReadable(dir))
		}
	}
	return err
}

// makeReadable makes a folder that the sandbox's user can enter, whatever the umask.
func makeReadable(dir string) error {
	if _, err := os.Lstat(dir); err == nil {
		return nil
	}
	return errors.Join(durable.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755))
}

func (s site) writeSpec() error {
	text, err := json.MarshalIndent(s.spec(), "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(s.box.Mounts.Run, specFile), text, 0o644)
}

// writeSecrets gives the sandbox its own copies.
func (s site) writeSecrets(secrets plan.Secrets) error {
	for i, secret := range s.box.Plan.Secrets {
		files, err := secrets.Files(secret.Secret)
		if err != nil {
			return err
		}
		for key, content := range files {
			if err := durable.WriteFile(filepath.Join(s.box.Mounts.Secrets[i], key), content, 0o444); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Executor) secrets(p plan.Plan) plan.Secrets {
	return plan.Secrets{Dir: cmp.Or(p.SecretsDir, filepath.Join(e.Dir, "secrets")), Getenv: e.Secrets.Getenv}
}

// writeAuthority gives the sandbox the private authority. The shelf's git takes
// a file in place of the system's authorities, so it gets one only if the server's
// certificate comes from it.
func (s site) writeAuthority(ctx context.Context, file string) error {
	if file == "" {
		return nil
	}
	certificates, err := privateca.Read(file)
	if err == nil {
		err = durable.WriteFile(filepath.Join(s.box.Mounts.Run, authorityFile), certificates.Certificates(), 0o644)
	}
	if err != nil || !strings.HasPrefix(s.record.Server, "https:") {
		return err
	}
	server, err := url.Parse(s.record.Server)
	if err != nil {
		return err
	}
	target := filepath.Join(s.box.Mounts.Run, caFile)
	switch signed, err := certificates.Signed(ctx, server.Host); {
	case err != nil:
		return refusal.New(gitshelf.ErrUnavailable, "%v", err).Fix("try again once the server answers")
	case !signed:
		return os.RemoveAll(target)
	}
	return durable.WriteFile(target, certificates.Certificates(), 0o644)
}
