package journal

// Mirrors is the part of the journal that holds mirrors and their progress.
type Mirrors interface{}

// MirrorRows is what a project's write changes of its mirrors.
type MirrorRows struct{}

// CredentialRows is what a change does to organisations' shared credentials.
type CredentialRows struct{}
