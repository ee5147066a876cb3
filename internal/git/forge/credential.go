package forge

// Credential opens a remote. The zero value is anonymous. Its fields are the
// keys of a Flux Secret.
type Credential struct {
	// Username and Password are for HTTP. A token is the password.
	Username, Password string
	// BearerToken is for HTTP too, and wins over Password.
	BearerToken string
	// CA holds certificate authorities in PEM form, to trust beside the system's.
	CA []byte
	// Identity is an SSH private key, whose passphrase is Password if it has
	// one. KnownHosts are the host keys to trust.
	Identity, KnownHosts []byte
}

// String keeps the secrets out of whatever prints c.
func (c Credential) String() string { return "[credential]" }

// GoString does so for %#v.
func (c Credential) GoString() string { return c.String() }
