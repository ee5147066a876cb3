package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// browser is a program with its arguments, or nil when there is none.
type browser []string

// findBrowser follows $BROWSER, a list of commands in which %s stands for the
// address, and without it asks the desktop.
func findBrowser() browser {
	candidates := filepath.SplitList(os.Getenv("BROWSER"))
	if len(candidates) == 0 {
		candidates = desktopOpeners()
	}
	for _, candidate := range candidates {
		// The whole of it comes first, since a program's path may hold spaces.
		for _, words := range [][]string{{candidate}, strings.Fields(candidate)} {
			if len(words) > 0 && isProgram(words[0]) {
				return words
			}
		}
	}
	return nil
}

func isProgram(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}

func desktopOpeners() []string {
	switch {
	case os.Getenv("SSH_CONNECTION") != "":
		return nil // the person is not at this machine's screen
	case runtime.GOOS == "darwin":
		return []string{"open"}
	case os.Getenv("WSL_DISTRO_NAME") != "":
		return []string{"wslview"}
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		return []string{"xdg-open", "x-www-browser"}
	}
	return nil
}

// open shows page without waiting, since the program may be the browser itself.
// The channel gets its failure, if it fails.
func (b browser) open(page string) <-chan error {
	if b == nil {
		return nil
	}
	args := slices.Clone(b[1:])
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "%s") }); i >= 0 {
		args[i] = strings.Replace(args[i], "%s", page, 1)
	} else {
		args = append(args, page)
	}
	cmd := exec.Command(b[0], args...)
	// Interrupting the login must not close the person's browser.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	failed := make(chan error, 1)
	go func() {
		if err := cmd.Run(); err != nil {
			failed <- err
		}
	}()
	return failed
}

const callbackPath = "/callback"

// byBrowser is the code flow with PKCE and a loopback redirect; see RFC 8252.
func (f Flow) byBrowser(ctx context.Context, issuer issuer, browser browser, nonce string) (*oauth2.Token, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", cmp.Or(f.CallbackPort, f.Info.CallbackPort)))
	if err != nil {
		return nil, refusal.New(gitshelf.ErrUnavailable, "wait for the browser: %v", err).
			Fix("end the program that has the port, pass another --callback-port that the issuer allows, or pass --device")
	}
	callback := callback{state: rand.Text(), answers: make(chan url.Values, 1)}
	defer callback.serve(listener)()

	verifier := oauth2.GenerateVerifier()
	issuer.config.RedirectURL = "http://" + listener.Addr().String() + callbackPath
	page := issuer.config.AuthCodeURL(callback.state, append(issuer.options, oauth2.S256ChallengeOption(verifier), oidc.Nonce(nonce))...)
	f.Notice("To log in, open this address in a browser on this machine:")
	f.Notice("  %s", page)
	for failed := browser.open(page); ; {
		select {
		case err := <-failed:
			f.Notice("The browser did not open (%v). Open the address yourself, or run this again with --device.", err)
		case <-ctx.Done():
			return nil, ctx.Err()
		case query := <-callback.answers:
			if query.Has("error") {
				return nil, errors.New(describe(query.Get("error"), query.Get("error_description")))
			}
			answer, err := issuer.config.Exchange(ctx, query.Get("code"), oauth2.VerifierOption(verifier))
			return answer, issuerFailure(err, query.Get("code"))
		}
	}
}

// callback takes the browser's return from the issuer.
type callback struct {
	state   string
	answers chan url.Values
}

func (c callback) serve(listener net.Listener) (stop func()) {
	routes := http.NewServeMux()
	routes.Handle("GET "+callbackPath, c)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return func() {
		// The page gets a moment to arrive; a browser's spare connections do not hold the login up.
		ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
		defer cancel()
		_ = server.Shutdown(ctx)
		_ = server.Close()
	}
}

// ServeHTTP repeats nothing from the request. An old tab or another site does
// not know the state, and can neither finish the sign-in nor end it.
func (c callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(c.state)) != 1 {
		http.Error(w, "This page belongs to another sign-in. Open the address that gitshelf login printed last.", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintln(w, "You can close this page. The terminal where you ran gitshelf login has the result.")
	select {
	case c.answers <- query:
	default:
	}
}
