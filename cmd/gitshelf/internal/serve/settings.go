package serve

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/datadir"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// settings are the flags and variables of one run.
type settings struct {
	server          gitserver.Config
	listen          string
	ssh             sshSettings
	workspaces      workspaceSettings
	projects        []string
	tlsCert, tlsKey string
	behindProxy     bool
	drainTimeout    time.Duration
	logFormat       logFormat
	logLevel        slog.Level
	// json is the root command's --json.
	json bool
}

func defaultSettings() *settings {
	return &settings{
		server: gitserver.Config{
			Limits: gitserver.DefaultLimits(), ConflictGrace: gitserver.DefaultConflictGrace, KeepSaves: gitserver.DefaultKeepSaves,
			RetryDelay: gitserver.DefaultRetryDelay, OutageGrace: gitserver.DefaultOutageGrace,
			CopyBytes: gitserver.DefaultCopyBytes, SweepEvery: gitserver.DefaultSweepEvery,
		},
		listen:    "127.0.0.1:7420",
		logFormat: logText,
		// Kubernetes kills a pod 30 seconds after it asks it to stop.
		drainTimeout: 25 * time.Second,
	}
}

func (s *settings) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&s.server.DataDir, "data", "", "`folder` for all that the server stores (default ~/.local/share/gitshelf)")
	flags.StringVar(&s.listen, "listen", s.listen, "`host:port` to listen on; port 0 picks a free one")
	flags.StringSliceVar(&s.projects, "project", nil, "create the project `org/name` if it is absent; repeatable")
	flags.StringVar(&s.server.PublicURL, "public-url", "", "`URL` at which clients reach the server (default: from --listen)")
	flags.StringVar(&s.tlsCert, "tls-cert", "", "serve HTTPS with this PEM `file`, reloaded when it changes")
	flags.StringVar(&s.tlsKey, "tls-key", "", "PEM `file` with the certificate's key")
	flags.BoolVar(&s.behindProxy, "behind-proxy", false, "a proxy ends TLS, so plain HTTP may be served beyond loopback")
	s.sshFlags(flags)
	s.storageFlags(flags)
	s.workspaceFlags(flags)
	s.oidcFlags(flags)
	flags.StringVar(&s.server.Cluster.Issuer, "cluster-issuer", "", "trust the Kubernetes cluster whose ServiceAccount tokens have this issuer's `URL`, or own")
	flags.StringVar(&s.server.Cluster.Operator, "cluster-operator", "", "the `namespace/name` of the ServiceAccount of that cluster's operator")
	flags.StringVar(&s.server.CAFile, "ca-file", "", "PEM `file` of a private certificate authority, for outgoing connections")
	flags.Var(duration(&s.server.KeepSaves), "keep-saves", "time for which the work that a stopped sandbox saved is kept")
	flags.Var(duration(&s.server.ConflictGrace), "conflict-grace", "time that an agent has to mend a conflict before a person is asked")
	flags.Var((*ranges)(&s.server.AllowEgress), "allow-egress", "let mirrors and webhooks reach this private or loopback `CIDR`; repeatable")
	s.egressFlags(flags)
	flags.Var(duration(&s.server.RetryDelay), "retry-delay", "first wait of a mirror or webhook that failed; it then doubles")
	flags.Var(duration(&s.server.OutageGrace), "outage-grace", "time that a mirror or webhook may be down before a person is asked")
	flags.Var(duration(&s.drainTimeout), "drain-timeout", "time that requests have to finish when the server stops")
	flags.BoolVar(&s.server.RotateMasterKey, "rotate-master-key", false, "replace master.key in the data folder by a new key, and then serve; with --database, move from GITSHELF_OLD_MASTER_KEY to GITSHELF_MASTER_KEY")
	flags.Var(&s.logFormat, "log-format", "text or json")
	flags.TextVar(&s.logLevel, "log-level", s.logLevel, "lowest `level` to log: debug, info, warn or error")

	limits := &s.server.Limits
	flags.Var(size(&limits.PushBytes), "max-push-size", "largest push, as sent")
	flags.Var(size(&limits.InflatedBytes), "max-inflated-size", "largest push, once unpacked")
	flags.Var(size(&limits.ShelfBlobBytes), "max-blob-size", "largest file in a shelf")
	flags.Var(size(&limits.CommitBodyBytes), "max-commit-body", "largest JSON body of a commit through the API")
	flags.Var(size(&limits.LFSObjectBytes), "max-lfs-size", "largest Git LFS object")
	flags.Var(count(&limits.Objects), "max-objects", "most objects in a push")
	flags.Var(count(&limits.TreeDepth), "max-tree-depth", "deepest nesting of folders")
	flags.Var(count(&limits.TreeEntries), "max-tree-entries", "most files and folders in a commit's tree")
	flags.Var(count(&limits.RefsPerPush), "max-refs-per-push", "most refs that one push changes")
	flags.Var(count(&limits.RequestsPerSecond), "token-rate", "requests a second that one credential may keep up")
	flags.Var(count(&limits.RequestBurst), "token-burst", "requests that one credential may make at once")
	flags.Var(count(&limits.GitProcesses), "max-git-processes", "most git processes at once; the default grows by 4 for each core above 4")
	flags.Var(count(&limits.GitQueue), "git-queue", "most requests that wait for a git process")
	flags.Var(duration(&limits.Stall), "stall-timeout", "time after which a client that sends or takes nothing is dropped")
	return flags
}

// complete fills from the environment what the command line left out.
func (s *settings) complete(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) { err = errors.Join(err, setFromVariable(flag)) })
	if err = errors.Join(err, s.checkEgressFlags(flags)); err != nil {
		return err
	}
	s.server.AdminToken = os.Getenv("GITSHELF_ADMIN_TOKEN")
	s.server.MasterKey = os.Getenv("GITSHELF_MASTER_KEY")
	s.server.OldMasterKey = os.Getenv("GITSHELF_OLD_MASTER_KEY")
	s.server.OIDC.CockpitSecret = os.Getenv("GITSHELF_OIDC_COCKPIT_SECRET")
	s.server.OIDC.PublishedSecret = os.Getenv("GITSHELF_OIDC_PUBLISHED_SECRET")
	if (s.tlsCert == "") != (s.tlsKey == "") {
		return refusal.Failure("only one of --tls-cert and --tls-key is set").Fix("pass both")
	}
	if s.server.DataDir == "" {
		if s.server.DataDir, err = datadir.Default(); err != nil {
			return err
		}
	}
	s.server.DataDir, err = filepath.Abs(s.server.DataDir)
	return err
}

func setFromVariable(flag *pflag.Flag) error {
	name := "GITSHELF_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
	text := os.Getenv(name)
	if flag.Changed || text == "" {
		return nil
	}
	if err := flag.Value.Set(text); err != nil {
		return refusal.Failure("read %s: %w", name, err).
			Fix("set it as `gitshelf serve --help` describes --%s, or unset it", flag.Name)
	}
	return nil
}

func (s *settings) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.logLevel}
	if s.logFormat == logJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

func (s *settings) storageFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.server.Database, "database", "", "keep the journal in PostgreSQL at this `URL`, with the password in PGPASSWORD, or at the one in file:PATH; needs --blobs and GITSHELF_MASTER_KEY (default: in the data folder)")
	flags.StringVar(&s.server.Blobs, "blobs", "",
		"keep large packs and LFS objects at `s3://BUCKET/PREFIX`, reached through the AWS_* variables (default: in the data folder)")
	flags.BoolVar(&s.server.PresignDownloads, "presign-downloads", false, "send LFS downloads straight to S3, which clients must be able to reach")
	flags.Var(size(&s.server.CopyBytes), "copy-budget", "disk that bare copies may take before idle ones are evicted")
	flags.Var(size(&s.server.Quota), "quota", "what a project may store, unless it has a quota of its own")
	flags.Lookup("quota").DefValue = "no limit"
	flags.Var(duration(&s.server.SweepEvery), "sweep-every", "time between sweeps of unused blobs and expired deleted projects")
}

func (s *settings) oidcFlags(flags *pflag.FlagSet) {
	oidc := &s.server.OIDC
	flags.StringVar(&oidc.Issuer, "oidc-issuer", "", "`URL` of the identity provider whose JWTs stand for people")
	flags.StringVar(&oidc.ClientID, "oidc-client-id", "", "`id` of the public client that gitshelf login uses; its ID tokens are accepted")
	flags.StringVar(&oidc.Audience, "oidc-audience", "", "also accept JWTs for this `audience`")
	flags.StringSliceVar(&oidc.Scopes, "oidc-scope", nil, "`scope` that a login asks for; repeatable (default openid,profile,email,offline_access)")
	flags.StringVar(&oidc.GroupsClaim, "oidc-groups-claim", "", "`claim` that lists a person's groups (default groups)")
	flags.StringSliceVar(&oidc.Admins, "oidc-admin", nil, "make `who` an admin: a verified email, sub:SUBJECT or group:NAME; repeatable")
	flags.StringSliceVar(&oidc.TrustedEmailDomains, "oidc-trust-email-domain", nil,
		"take addresses in this `domain` as verified when a JWT does not say; repeatable")
	flags.Uint16Var(&oidc.CallbackPort, "oidc-callback-port", 0, "loopback `port` for gitshelf login, if the provider matches redirects exactly (default any)")
	flags.StringVar(&oidc.CockpitClientID, "oidc-cockpit-client-id", "",
		"`id` of a separate client for the cockpit, with any secret in GITSHELF_OIDC_COCKPIT_SECRET")
}

// ranges is a flag of address ranges, which may be repeated or joined by commas.
type ranges []netip.Prefix

func (r *ranges) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		prefix, err := netip.ParsePrefix(part)
		if addr, addrErr := netip.ParseAddr(part); addrErr == nil {
			prefix, err = addr.Unmap().Prefix(addr.Unmap().BitLen())
		}
		if err != nil {
			return fmt.Errorf("%q is no address range; give one such as 10.0.0.0/8 or 127.0.0.1/32, not a host name", part)
		}
		*r = append(*r, prefix.Masked())
	}
	return nil
}

func (r *ranges) String() string {
	parts := make([]string, len(*r))
	for i, prefix := range *r {
		parts[i] = prefix.String()
	}
	return strings.Join(parts, ",")
}

func (*ranges) Type() string { return "CIDR" }

// positive is a flag whose value is above zero. Zero is refused because the
// server would take it for the default, and the user perhaps for "no limit".
type positive[Number ~int | ~int64] struct {
	target        *Number
	kind, example string
	parse         func(string) (Number, error)
	format        func(Number) string
}

func (p positive[Number]) Type() string   { return p.kind }
func (p positive[Number]) String() string { return p.format(*p.target) }

func (p positive[Number]) Set(text string) error {
	value, err := p.parse(text)
	if err != nil || value <= 0 {
		return fmt.Errorf("give a %s above zero, such as %s", p.kind, p.example)
	}
	*p.target = value
	return nil
}

func count(target *int) pflag.Value {
	return positive[int]{target: target, kind: "number", example: "100", parse: strconv.Atoi, format: strconv.Itoa}
}

func duration(target *time.Duration) pflag.Value {
	return positive[time.Duration]{target: target, kind: "duration", example: "30s", parse: time.ParseDuration, format: time.Duration.String}
}

func size(target *int64) pflag.Value {
	return positive[int64]{target: target, kind: "size", example: "5MiB", parse: parseSize, format: formatSize}
}

func parseSize(text string) (int64, error) {
	bytes, err := humanize.ParseBytes(text)
	// The headroom lets code that enforces a limit add to it.
	return int64(min(bytes, math.MaxInt64/2)), err
}

func formatSize(bytes int64) string {
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(bytes)))
}

type logFormat string

const (
	logText logFormat = "text"
	logJSON logFormat = "json"
)

func (f *logFormat) Type() string   { return "format" }
func (f *logFormat) String() string { return string(*f) }

func (f *logFormat) Set(text string) error {
	if format := logFormat(text); format == logText || format == logJSON {
		*f = format
		return nil
	}
	return errors.New("give text or json")
}
