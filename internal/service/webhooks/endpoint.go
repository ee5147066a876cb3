package webhooks

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/gitshelf/gitshelf/internal/base/egress"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	secretPrefix = "whsec_"
	// The bounds are those of Standard Webhooks.
	minKeyBytes, newKeyBytes, maxKeyBytes = 24, 32, 64
	// rotationOverlap is how long a replaced secret signs beside the new one.
	rotationOverlap = 24 * time.Hour

	maxURLBytes   = 4096
	lookupTimeout = 3 * time.Second
)

// Endpoint is the part of a webhook that only the vault holds.
type Endpoint struct {
	URL           string    `json:"url"`
	Secret        string    `json:"secret"`
	Previous      string    `json:"previous,omitempty"`
	PreviousUntil time.Time `json:"previousUntil,omitzero"`
}

// Rotate makes secret the one that signs.
func (e *Endpoint) Rotate(secret string, now time.Time) {
	e.Secret, e.Previous, e.PreviousUntil = secret, e.Secret, now.Add(rotationOverlap)
}

// Origin is the part of the URL that its admins may be shown.
func (e Endpoint) Origin() string {
	parsed, err := url.Parse(e.URL)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host)
}

func (e Endpoint) sign(message Message, now time.Time) (string, error) {
	signatures := []string{e.Secret}
	if now.Before(e.PreviousUntil) {
		signatures = append(signatures, e.Previous)
	}
	for i, secret := range signatures {
		signer, err := standardwebhooks.NewWebhook(secret)
		if err == nil {
			signatures[i], err = signer.Sign(message.ID, now, message.Body)
		}
		if err != nil {
			return "", err
		}
	}
	return strings.Join(signatures, " "), nil
}

// SecretOrNew checks a secret that was given, or makes one in place of "".
func SecretOrNew(given string) (string, error) {
	if given == "" {
		key := make([]byte, newKeyBytes)
		rand.Read(key)
		return secretPrefix + base64.StdEncoding.EncodeToString(key), nil
	}
	encoded, prefixed := strings.CutPrefix(strings.TrimSpace(given), secretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(key) < minKeyBytes || len(key) > maxKeyBytes {
		return "", refusal.Invalid("a signing secret is %s and then %d to %d bytes in base64", secretPrefix, minKeyBytes, maxKeyBytes).
			Fix("leave it out, and the server makes one")
	}
	return secretPrefix + encoded, nil
}

// CheckURL refuses, without repeating it, a URL that nothing could be sent to.
// It only spares its user a wait: each connection is judged when it is made.
func CheckURL(ctx context.Context, guard egress.Guard, raw string) error {
	parsed, err := url.Parse(raw)
	if err != nil || len(raw) > maxURLBytes || strings.Contains(raw, " ") || parsed.Scheme != "https" && parsed.Scheme != "http" ||
		parsed.Hostname() == "" || !validPort(parsed.Port()) {
		return refusal.Invalid("a webhook needs an https or http URL of up to %d bytes", maxURLBytes).Fix("give one such as https://example.com/hooks/gitshelf")
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", parsed.Hostname()) // the name may come to exist
	if len(addresses) == 0 || slices.ContainsFunc(addresses, func(addr netip.Addr) bool { return guard.Check(addr) == nil }) {
		return nil
	}
	// The refusal names one to allow, and a receiver is likeliest to be on IPv4.
	return guard.Check(slices.MinFunc(addresses, func(a, b netip.Addr) int { return a.Unmap().Compare(b.Unmap()) }))
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
}
