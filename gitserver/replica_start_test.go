package gitserver_test

import (
	"errors"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// sharedStorage opens replicas, each on a new disk.
type sharedStorage struct {
	*testing.T
	testbed.Storage
}

func (s sharedStorage) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s sharedStorage) config() gitserver.Config {
	return gitserver.Config{
		DataDir: s.TempDir(), Database: s.Database, Blobs: s.Blobs, MasterKey: s.MasterKey, Logger: slog.New(slog.DiscardHandler),
	}
}

// together opens the servers at once, and returns nil for each that is refused.
func (s sharedStorage) together(configs ...gitserver.Config) ([]*gitserver.Server, error) {
	servers, errs := make([]*gitserver.Server, len(configs)), make([]error, len(configs))
	var opening sync.WaitGroup
	for i, config := range configs {
		opening.Go(func() {
			if servers[i], errs[i] = gitserver.Open(s.Context(), config); errs[i] == nil {
				s.Cleanup(func() { closeServer(s.T, servers[i]) })
			}
		})
	}
	opening.Wait()
	return servers, errors.Join(errs...)
}

func (s sharedStorage) api(server *gitserver.Server, token string) *client.Client {
	web := httptest.NewServer(server.Handler())
	s.Cleanup(web.Close)
	api, err := client.New(client.Config{URL: web.URL, Token: token})
	s.ok(err)
	return api
}

func TestOpen_replicas(t *testing.T) {
	storage := testbed.StartStorage(t)
	storage.S3.Setenv(t)
	for name, test := range map[string]func(sharedStorage){
		"startTogether":       replicasStartTogether,
		"differAtFirstStart":  replicasDifferAtFirstStart,
		"refusals":            replicaRefusals,
		"rotateTheKeyInTurns": replicasRotateInTurns,
	} {
		t.Run(name, func(t *testing.T) { test(sharedStorage{t, storage.Fresh(t)}) })
	}
}

func replicasStartTogether(s sharedStorage) {
	configs := []gitserver.Config{s.config(), s.config(), s.config()}
	servers, err := s.together(configs...)
	s.ok(err)
	_, err = servers[0].CreateProject(s.Context(), gitshelf.ProjectRequest{Name: "acme/app"})
	s.ok(err)
	hostKeys := map[string]bool{}
	for i, server := range servers {
		next := servers[(i+1)%len(servers)]
		admin, err := os.ReadFile(filepath.Join(configs[i].DataDir, "admin.token"))
		s.ok(err)
		issued, err := server.CreateToken(s.Context(), "acme/app", gitshelf.TokenRequest{Demand: "a", Access: gitshelf.AccessRead})
		s.ok(err)
		if !acceptsToken(next, string(admin)) || !acceptsToken(next, issued.Token) {
			s.Errorf("the next replica refuses a token of replica %d", i)
		}
		hostKey, err := server.SSHHostKey(s.Context())
		s.ok(err)
		hostKeys[hostKey] = true
		for _, name := range []string{"master.key", "journal.db", "blobs"} {
			if _, err := os.Stat(filepath.Join(configs[i].DataDir, name)); err == nil {
				s.Errorf("a replica has a %s", name)
			}
		}
	}
	if len(hostKeys) != 1 {
		s.Errorf("there are %d host keys", len(hostKeys))
	}
}

func replicasDifferAtFirstStart(s sharedStorage) {
	configs := []gitserver.Config{s.config(), s.config()}
	configs[1].MasterKey = seal.NewKeyText()
	servers, err := s.together(configs...)
	if (servers[0] == nil) == (servers[1] == nil) || !strings.Contains(err.Error(), "the key that the others have") {
		s.Errorf("want one of two keys refused, got %v", err)
	}
}

func replicaRefusals(s sharedStorage) {
	openQuietly(s.T, s.config())
	for want, spoil := range map[string]func(*gitserver.Config){
		"pass --blobs":                 func(c *gitserver.Config) { c.Blobs = "" },
		"set GITSHELF_MASTER_KEY":      func(c *gitserver.Config) { c.MasterKey = "" },
		"the key that the others have": func(c *gitserver.Config) { c.MasterKey = seal.NewKeyText() },
		"no old master key":            func(c *gitserver.Config) { c.RotateMasterKey = true },
		"blobs are in " + s.Blobs:      func(c *gitserver.Config) { c.Blobs += "-other" },
		"run gitshelf backup":          func(c *gitserver.Config) { closeServer(s.T, openQuietly(s.T, gitserver.Config{DataDir: c.DataDir})) },
		"pass --database as before":    func(c *gitserver.Config) { closeServer(s.T, openQuietly(s.T, *c)); c.Database = "" },
	} {
		config := s.config()
		spoil(&config)
		if err := expectOpenRefused(s.T, config, want); strings.Contains(err.Error(), s.Postgres.Password) {
			s.Errorf("%q comes with the password", want)
		}
	}
	openQuietly(s.T, s.config())
}

// replicasRotateInTurns has replicas of two neighbouring steps run side by side.
func replicasRotateInTurns(s sharedStorage) {
	old, fresh := s.MasterKey, seal.NewKeyText()
	step := func(key, oldKey string, rotate bool) gitserver.Config {
		config := s.config()
		config.AdminToken, config.MasterKey, config.OldMasterKey, config.RotateMasterKey = testbed.AdminToken, key, oldKey, rotate
		return config
	}
	// share has one replica seal a signing key, which the other must open.
	share := func(from, to *gitserver.Server) {
		s.Helper()
		_, err := s.api(from, testbed.AdminToken).RotateSigningKey(s.Context())
		s.ok(err)
		issued, err := from.CreateToken(s.Context(), "acme/app", gitshelf.TokenRequest{Demand: "a", Access: gitshelf.AccessRead})
		s.ok(err)
		if !acceptsToken(to, issued.Token) {
			s.Error("a replica cannot open what another sealed")
		}
	}
	running := openQuietly(s.T, step(old, "", false))
	_, err := running.CreateProject(s.Context(), gitshelf.ProjectRequest{Name: "acme/app"})
	s.ok(err)
	roll := func(config gitserver.Config) {
		s.Helper()
		next := openQuietly(s.T, config)
		share(next, running)
		share(running, next)
		closeServer(s.T, running)
		running = next
	}
	roll(step(fresh, old, false))
	_ = expectOpenRefused(s.T, step(fresh, "", false), "--rotate-master-key")
	roll(step(fresh, old, true))
	// The last replica of the first step sealed a key after the last of the second began.
	_ = expectOpenRefused(s.T, step(fresh, "", false), "--rotate-master-key")
	roll(step(fresh, old, true))
	roll(step(fresh, "", false))
	_ = expectOpenRefused(s.T, step(old, "", false), "the key that the others have")
}
