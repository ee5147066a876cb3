package remote

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/egress"
)

// Cause is one word for what went wrong.
type Cause string

// The causes. Only Unreachable and Proxy are expected to pass by themselves.
const (
	Unreachable Cause = "unreachable"
	Address     Cause = "address"
	Proxy       Cause = "proxy"
	Certificate Cause = "certificate"
	HostKey     Cause = "host-key"
	Credential  Cause = "credential"
	NotFound    Cause = "not-found"
	Moved       Cause = "moved"
	Protocol    Cause = "protocol"
	LFS         Cause = "lfs"
	Protected   Cause = "protected"
	Secret      Cause = "secret"
	TooLarge    Cause = "too-large"
	Workflow    Cause = "workflow"
	Refused     Cause = "refused"
)

// Failure is the remote's fault, in words that hold no secret.
type Failure struct {
	Cause   Cause
	Message string
	// Offer is what would mend it, if the remote or the guard says: the new URL
	// for Moved, a known_hosts line for HostKey, the fix for Address.
	Offer string
	// Lasting means that the same commits are refused again until a person acts.
	Lasting bool
}

func (f *Failure) Error() string { return f.Message }

func fail(cause Cause, format string, args ...any) *Failure {
	return &Failure{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

const (
	// maxHeard bounds what is read of a remote's words, and maxQuoted what is shown.
	maxHeard  = 16 << 10
	maxQuoted = 400
)

// scrubber makes what a remote says fit to show.
type scrubber struct {
	mu      sync.Mutex
	secrets []string
}

func (s *scrubber) hide(secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if secret != "" && !slices.Contains(s.secrets, secret) {
		s.secrets = append(s.secrets, secret, url.QueryEscape(secret))
	}
}

// clean returns one short line without secrets or control characters.
func (s *scrubber) clean(text string) string {
	text = strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsPrint(r) {
			return r
		}
		return -1
	}, text)), " ")
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range s.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return clip.Runes(text, maxQuoted)
}

// quote returns a suffix for a message: the remote's own words, if it had any.
func (s *scrubber) quote(text string) string {
	text = s.clean(text)
	if text == "" {
		return ""
	}
	return "; it says: " + text
}

// broken explains a connection that could not be made, or did not last.
func (s *scrubber) broken(err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return &Failure{Cause: failure.Cause, Message: s.clean(failure.Message), Offer: failure.Offer}
	}
	if guarded, ok := errors.AsType[*gitshelf.Error](err); ok {
		return &Failure{Cause: Address, Message: guarded.Message, Offer: guarded.Fix}
	}
	if proxy, ok := errors.AsType[*egress.ProxyError](err); ok {
		if proxy.Onward() {
			return fail(Unreachable, "%v", proxy)
		}
		return fail(Proxy, "%v", proxy)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fail(Certificate, "the remote's certificate is not trusted: %s", s.clean(untrusted.Err.Error()))
	}
	// These two would add the URL, which may be signed, and our own address.
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		err = operation.Err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fail(Unreachable, "the remote hung up")
	}
	return fail(Unreachable, "the remote cannot be reached: %s", s.clean(err.Error()))
}

// hearing keeps the start of what a remote says.
type hearing struct{ said []byte }

func (h *hearing) Write(p []byte) (int, error) {
	h.said = append(h.said, p[:min(len(p), maxHeard-len(h.said))]...)
	return len(p), nil
}

func (h *hearing) String() string { return string(h.said) }
