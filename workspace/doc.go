// Package workspace runs sandboxes for coding agents.
//
// A [Definition] names the repositories that a sandbox works on, as slots. A
// [Config] holds the definitions and the credentials that reach those
// repositories; [Load] reads one from gitshelf.yaml. A [Manager] creates sandboxes
// from it, runs commands in them, publishes their branches and deletes them. The
// gitshelf command uses the same Manager.
//
// A sandbox never holds a forge credential. It borrows each slot from a cache
// outside it, and a publisher outside it pushes. Its one credential is a
// short-lived token for its project's shelf.
//
// A refusal is a [*gitshelf.Error], which names its fix.
package workspace
