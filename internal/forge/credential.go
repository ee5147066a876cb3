// Package forge runs git against a user's own remote.
package forge

// Credential opens a remote. The zero value is anonymous. Its fields are the
// keys of a Flux Secret.
type Credential struct {
	// Username and Password are for HTTP. A token is the password.
	Username, Password string
	// Identity is an SSH private key, and KnownHosts the host keys to trust.
	Identity, KnownHosts []byte
}
