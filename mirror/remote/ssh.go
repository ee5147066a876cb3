package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	sshhosts "golang.org/x/crypto/ssh/knownhosts"

	"github.com/gitshelf/gitshelf/internal/base/shell"
)

// freshFor is how long an idle connection is trusted not to have been dropped.
const freshFor = 5 * time.Second

// saysNotFound matches how the forges, git itself and gitshelf word it.
var saysNotFound = regexp.MustCompile(`(?i)not found|cannot find|not be found|not exist|not appear to be|push to create|there is no project`)

type overSSH struct {
	Dialer
	Target
	scrubber *scrubber

	conn    net.Conn
	client  *ssh.Client
	lastUse time.Time
	// waiting is a receive-pack that has advertised, and can take a push.
	waiting *command
}

// command is a program that runs on the remote.
type command struct {
	*ssh.Session
	in     io.WriteCloser
	out    io.Reader
	stderr hearing
}

func (s *overSSH) close() {
	if s.conn == nil {
		return
	}
	_ = s.conn.SetDeadline(time.Now().Add(time.Second))
	s.dismiss()
	_ = s.conn.Close()
	s.conn, s.client = nil, nil
}

// dismiss tells a waiting receive-pack that there is nothing to push.
func (s *overSSH) dismiss() {
	if s.waiting != nil {
		_, _ = s.waiting.in.Write(pktline.FlushPkt)
		_ = s.waiting.in.Close()
		_ = s.waiting.Wait()
		s.waiting = nil
	}
}

// use runs do on a live connection, which it cuts if the remote stalls.
func (s *overSSH) use(ctx context.Context, do func(*watchdog) error) (err error) {
	if time.Since(s.lastUse) > freshFor {
		s.close()
	}
	dog := newWatchdog(ctx, s.Stall)
	defer dog.stop()
	if s.conn == nil {
		if s.conn, err = s.Guard.DialContext(dog.ctx, "tcp", s.address()); err != nil {
			return s.scrubber.broken(dog.blame(err))
		}
	}
	conn := s.conn
	defer context.AfterFunc(dog.ctx, func() { _ = conn.Close() })()
	if s.client == nil {
		err = s.signIn()
	}
	if err == nil {
		err = do(dog)
	}
	s.lastUse = time.Now()
	if err != nil {
		s.close()
		return s.scrubber.broken(dog.blame(err))
	}
	return nil
}

func (s *overSSH) address() string { return net.JoinHostPort(s.URL.Host, cmp.Or(s.URL.Port, "22")) }

func (s *overSSH) signIn() error {
	key, err := ssh.ParsePrivateKey([]byte(s.Secret.SSHKey))
	if err != nil {
		return fail(Credential, "the mirror has no usable SSH key")
	}
	config := &ssh.ClientConfig{User: cmp.Or(s.URL.User, "git"), Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}}
	if err := s.trustHost(config, s.address()); err != nil {
		return err
	}
	conn, channels, requests, err := ssh.NewClientConn(s.conn, s.address(), config)
	if err == nil {
		s.client = ssh.NewClient(conn, channels, requests)
	} else if strings.Contains(err.Error(), "unable to authenticate") { // the library has no type for it
		return fail(Credential, "the remote refused the deploy key %s, which is not installed there or was revoked", ssh.FingerprintSHA256(key.PublicKey()))
	}
	return err
}

// path is the repository as git would name it.
func (s *overSSH) path() string {
	if strings.Contains(s.URL.String(), ":/") && !strings.HasPrefix(s.URL.Path, "~") {
		return "/" + s.URL.Path
	}
	return s.URL.Path
}

func (s *overSSH) start(line string) (*command, error) {
	session, err := s.client.NewSession()
	if err != nil {
		return nil, err
	}
	c := &command{Session: session}
	c.Stderr = &c.stderr
	// These fail only once the session has started.
	c.in, _ = c.StdinPipe()
	c.out, _ = c.StdoutPipe()
	return c, c.Start(line)
}

// end waits for a command to exit. If it failed by its own choice, the error is
// what explain makes of its last words.
func (c *command) end(explain func(said string) *Failure) error {
	_ = c.in.Close()
	err := c.Wait()
	if _, failed := errors.AsType[*ssh.ExitError](err); failed {
		return explain(c.stderr.String())
	}
	return err
}

func (s *overSSH) advertise(ctx context.Context) (offered advertisement, _ error) {
	err := s.use(ctx, func(dog *watchdog) (err error) {
		s.dismiss()
		offered, err = s.startReceivePack(dog)
		return err
	})
	return offered, err
}

func (s *overSSH) startReceivePack(dog *watchdog) (advertisement, error) {
	// git-shell and the forges want these very quotes.
	c, err := s.start("git-receive-pack " + shell.SingleQuote(s.path()))
	if err != nil {
		return advertisement{}, err
	}
	offered, err := readAdvertisement(dog.watch(c.out))
	if err == nil {
		s.waiting = c
	}
	// Gitea prints an empty line before it refuses.
	if !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, errNotGit) {
		return offered, err
	}
	return offered, cmp.Or(c.end(func(said string) *Failure {
		if saysNotFound.MatchString(said) {
			return fail(NotFound, "the repository was not found, or the deploy key may not see it%s", s.scrubber.quote(said))
		}
		return fail(Credential, "the deploy key may not push to the repository%s", s.scrubber.quote(said))
	}), err)
}

func (s *overSSH) exchange(ctx context.Context, request io.Reader, _ int64, read func(io.Reader) error) error {
	return s.use(ctx, func(dog *watchdog) error {
		if s.waiting == nil {
			if _, err := s.startReceivePack(dog); err != nil {
				return err
			}
		}
		c, sent := s.waiting, make(chan struct{})
		s.waiting = nil
		// The remote may answer before it has taken everything, and its answer says more than our error.
		go func() {
			defer close(sent)
			_, _ = io.Copy(c.in, dog.watch(request))
			_ = c.in.Close()
		}()
		err := read(dog.watch(c.out))
		if err == nil {
			_ = c.Wait() // the report has said all
		}
		_ = c.Close()
		<-sent
		return err
	})
}

func (s *overSSH) lfsEndpoint(ctx context.Context) (endpoint link, _ error) {
	err := s.use(ctx, func(dog *watchdog) error {
		// Some servers take one command at a time.
		s.dismiss()
		c, err := s.start("git-lfs-authenticate " + shell.Quote(strings.TrimPrefix(s.path(), "/")) + " upload")
		if err != nil {
			return err
		}
		err = decodeInto(&endpoint, errNoLFS)(dog.watch(c.out))
		return cmp.Or(c.end(func(said string) *Failure { return fail(LFS, "%s%s", errNoLFS, s.scrubber.quote(said)) }), err)
	})
	endpoint.Href = cmp.Or(endpoint.Href, "https://"+s.URL.Host+"/"+strings.TrimSuffix(s.URL.Path, ".git")+".git/info/lfs")
	return endpoint, err
}

// githubHosts is from GitHub's page "GitHub's SSH key fingerprints".
const githubHosts = "github.com,[ssh.github.com]:443 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl\n"

// ErrKnownHosts means that a text is not in the format of known_hosts. It
// quotes none of it, in case it is a private key.
var ErrKnownHosts = errors.New("it is not in the format of known_hosts")

// CheckKnownHosts fails with ErrKnownHosts on lines that a connection could not use.
func (d Dialer) CheckKnownHosts(lines string) error {
	_, err := d.readKnownHosts(lines)
	return err
}

// readKnownHosts goes by way of a file, since the library reads nothing else.
func (d Dialer) readKnownHosts(lines string) (*knownhosts.HostKeyDB, error) {
	dir, err := d.Scratch()
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, "known_hosts")
	if err := os.WriteFile(file, []byte(lines), 0o600); err != nil {
		return nil, err
	}
	known, err := knownhosts.NewDB(file)
	if err != nil {
		return nil, ErrKnownHosts
	}
	return known, nil
}

// trustHost makes config take only the keys that are known for address.
func (s *overSSH) trustHost(config *ssh.ClientConfig, address string) error {
	known, err := s.readKnownHosts(s.KnownHosts)
	if err == nil && len(known.HostKeys(address)) == 0 {
		known, err = s.readKnownHosts(s.KnownHosts + "\n" + githubHosts)
	}
	if err != nil {
		return err
	}
	// Known kinds come first. The others let a host that has none of them be told apart from one that is down.
	config.HostKeyAlgorithms = slices.Concat(known.HostKeyAlgorithms(address), []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	})
	config.HostKeyCallback = func(host string, from net.Addr, key ssh.PublicKey) error {
		if err := known.HostKeyCallback()(host, from, key); err != nil {
			return untrusted(host, key, err)
		}
		return nil
	}
	return nil
}

func untrusted(host string, key ssh.PublicKey, why error) *Failure {
	state := "is not trusted"
	if knownhosts.IsHostKeyChanged(why) {
		state = "has changed"
	} else if knownhosts.IsHostUnknown(why) {
		state = "is not known"
	}
	failure := fail(HostKey, "the host key of %s %s: it offers the %s key %s", host, state, key.Type(), ssh.FingerprintSHA256(key))
	failure.Offer = sshhosts.Line([]string{host}, key)
	return failure
}
