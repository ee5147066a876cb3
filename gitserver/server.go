// Package gitserver is a gitshelf server that runs in process. A program serves
// [Server.Handler] to git and to remote clients, and may itself call the
// server as a [gitshelf.ProjectRepository].
package gitserver

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver/internal/sshd"
	"github.com/gitshelf/gitshelf/internal/base/egress"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/service"
	"github.com/gitshelf/gitshelf/internal/service/sandboxes"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
	"github.com/gitshelf/gitshelf/internal/store/reserve"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/mirror/vault"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/paths"
)

// Server hosts the projects of one journal. It is safe for concurrent use.
type Server struct {
	journal   journal.Journal
	reserve   *reserve.Reserve
	service   *service.Service
	handler   http.Handler
	cockpit   *frame.Site
	sandboxes *sandboxes.Desk
	ssh       *sshd.Server
	// inProcess connects at its first call.
	inProcess func() *client.Client

	// draining ends at Drain, and closing at Close.
	draining, closing     context.Context
	startDrain, cancelAll context.CancelFunc

	// entry orders calls.Add before Close's calls.Wait.
	entry sync.RWMutex
	calls sync.WaitGroup

	// parts are closed last to first.
	parts []io.Closer
	close func() error
}

// Open locks the data folder, which it makes if need be, and starts a server on
// it. It needs git 2.39 or newer on PATH. ctx bounds only the start.
func Open(ctx context.Context, config Config) (*Server, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	if config.SSHURL, err = cleanSSHURL(config.SSHURL); err != nil {
		return nil, err
	}
	s := &Server{}
	s.close = sync.OnceValue(s.shutDown)
	s.closing, s.cancelAll = context.WithCancel(context.Background())
	s.draining, s.startDrain = context.WithCancel(s.closing)
	if err := s.start(ctx, config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, config Config) error {
	runner, err := git.NewRunner(ctx, git.Options{Processes: config.Limits.GitProcesses, Queue: config.Limits.GitQueue})
	if err != nil {
		return err
	}
	data, err := claimFolder(config.DataDir)
	if err != nil {
		return err
	}
	s.parts = append(s.parts, data)
	if s.reserve, err = reserve.Open(data.path(reserveFile), config.Logger); err != nil {
		return err
	}
	s.parts = append(s.parts, s.reserve)
	defer s.reserve.Lend()()
	blobs, err := s.openStorage(ctx, config, data)
	if err != nil {
		return err
	}
	sealer, err := data.sealer(ctx, config, s.journal)
	if err != nil {
		return err
	}
	if config.AdminToken, err = data.adminToken(ctx, config, s.journal, sealer); err != nil {
		return err
	}
	roots, err := config.rootCAs()
	if err != nil {
		return err
	}
	proxy, err := egress.ParseProxy(config.EgressProxy, config.EgressProxyResolves)
	if err != nil {
		return err
	}
	if config.Vault == nil {
		config.Vault = vault.Sealed{Journal: s.journal, Sealer: sealer}
	}
	authority, err := auth.NewAuthority(ctx, auth.Config{
		Journal: s.journal, Sealer: sealer, AdminToken: config.AdminToken, RootCAs: roots,
		OIDC: auth.OIDC(config.OIDC), Cluster: auth.Cluster(config.Cluster),
	})
	if err != nil {
		return err
	}
	if err := data.adoptJournal(ctx, s.journal); err != nil {
		return err
	}
	endLapsedTrust(ctx, authority, config.Logger)
	metrics := newMetrics(runner, s.reserve)
	s.service, err = service.New(ctx, service.Config{
		Journal: s.journal, Blobs: blobs, Authority: authority, Reserve: s.reserve,
		Git: runner, ReposDir: data.path(reposFolder), PublicURL: config.PublicURL, SSHURL: config.SSHURL,
		SignInURL: paths.URLs{Prefix: browserURL(config.PublicURL)}.SignInLink(),
		Limits:    config.Limits, ConflictGrace: config.ConflictGrace, KeepSaves: config.KeepSaves,
		Vault: config.Vault, Egress: egress.Guard{Allow: config.AllowEgress, RootCAs: roots, Proxy: proxy}, MirrorPace: config.MirrorPace,
		RetryDelay: config.RetryDelay, OutageGrace: config.OutageGrace,
		CopyBytes: config.CopyBytes, Quota: config.Quota, SweepEvery: config.SweepEvery,
		Log: config.Logger, Metrics: metrics.registry, Now: time.Now,
	})
	if err != nil {
		return err
	}
	s.parts = append(s.parts, s.service)
	shared := transportParts{
		config: config, authority: authority, sealer: sealer, metrics: metrics,
		ready:     s.newReadiness(config, blobs),
		admission: admission.New(authority, config.Limits),
		log:       accessLog{logger: config.Logger, adminToken: config.AdminToken},
	}
	s.handler, s.ssh = s.newHandler(shared), s.newSSH(shared)
	s.inProcess = sync.OnceValue(func() *client.Client { return s.connectInProcess(config.AdminToken) })
	return nil
}

// endLapsedTrust does not stop the start, since a full disk must not, and no request counts such an address as verified.
func endLapsedTrust(ctx context.Context, authority *auth.Authority, log *slog.Logger) {
	accounts, err := authority.UnverifyUntrusted(ctx)
	for _, account := range accounts {
		log.Warn("a person's address is no longer verified, as its domain is not trusted; they keep the access that their account has",
			"email", account.Email, "fix", "if they should not: gitshelf person remove "+account.ID)
	}
	if err != nil {
		log.Warn("could not record that some addresses are no longer verified; the next start tries again", "cause", err)
	}
}

// openStorage opens the journal and the blob store, if they and the folder belong together.
func (s *Server) openStorage(ctx context.Context, config Config, data *dataFolder) (blob.Store, error) {
	if err := data.checkJournalFile(config); err != nil {
		return nil, err
	}
	var db *sqldb.DB
	// An upgrade's migrations may need more room than the rest of a start.
	err := s.reserve.Spend(func() (err error) {
		db, err = openJournal(ctx, config, data)
		return err
	})
	if err != nil {
		return nil, err
	}
	if config.Database == "" {
		db.RetryWritesWith(s.reserve.Spend)
	}
	s.journal, s.parts = db, append(s.parts, db)
	if err := data.checkRestored(ctx, db); err != nil {
		return nil, err
	}
	if err := data.checkJournal(ctx, config, db); err != nil {
		return nil, err
	}
	if err := data.markIfReplica(config); err != nil {
		return nil, err
	}
	blobs, err := s.openBlobs(ctx, config, data)
	if err != nil {
		return nil, err
	}
	return blobs, data.checkBlobs(ctx, config, db, blobs)
}

// transportParts are what HTTP and SSH share.
type transportParts struct {
	config    Config
	authority *auth.Authority
	sealer    *seal.Sealer
	admission *admission.Controller
	metrics   *metrics
	log       accessLog
	ready     *readiness
}

// Handler serves git, the REST API under /api/v1, /healthz, /readyz and
// /metrics. It drops stalled clients by itself, so the [http.Server] needs a
// ReadHeaderTimeout but no ReadTimeout or WriteTimeout, which would cut long
// transfers short.
func (s *Server) Handler() http.Handler { return s.handler }

// Drain says that the server is about to stop: /readyz answers 503, live streams
// and watches end, and SSH takes no new command. All else is still served. Call
// it before [http.Server.Shutdown], which would otherwise wait for the streams.
func (s *Server) Drain() { s.startDrain() }

// Close cancels the requests in flight, waits for them, and releases the data
// folder. Later calls and requests are refused with [gitshelf.ErrUnavailable].
func (s *Server) Close() error { return s.close() }

func (s *Server) shutDown() error {
	s.entry.Lock()
	s.cancelAll()
	s.entry.Unlock()
	s.calls.Wait()

	s.reserve.Lend() // Closing the reserve ends this loan.
	var errs []error
	for _, part := range slices.Backward(s.parts) {
		errs = append(errs, part.Close())
	}
	return errors.Join(errs...)
}

// enter makes Close wait for a call, which must then call s.calls.Done.
func (s *Server) enter() error {
	s.entry.RLock()
	defer s.entry.RUnlock()
	if s.closing.Err() != nil {
		return refusal.ErrStopping
	}
	s.calls.Add(1)
	return nil
}
