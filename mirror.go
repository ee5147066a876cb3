package gitshelf

// Mirror is a remote that a project's heads and tags are pushed on to.
type Mirror struct {
	Name string `json:"name"`
}

// Credential describes a mirror credential that an organisation's projects
// share. It never holds the secret.
type Credential struct {
	Name string `json:"name"`
}
