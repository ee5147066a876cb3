// Package secrettest makes up values in the form of credentials. They are built
// at run time, so that the repository holds none.
package secrettest

import "math/rand/v2"

// Alphabets of credentials.
const (
	Hex     = "0123456789abcdef"
	Base32  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	Letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	Base62  = Letters + "0123456789"
)

// Random returns the same characters for the same seed.
func Random(seed uint64, alphabet string, length int) string {
	source, text := rand.New(rand.NewPCG(seed, 1)), make([]byte, length)
	for i := range text {
		text[i] = alphabet[source.IntN(len(alphabet))]
	}
	return string(text)
}

// GitHubToken has the form of a personal access token.
func GitHubToken(seed uint64) string { return "ghp_" + Random(seed, Base62, 36) }
