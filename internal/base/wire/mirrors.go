package wire

import "github.com/gitshelf/gitshelf"

// MirrorList is a project's mirrors, by name.
type MirrorList struct {
	Mirrors []gitshelf.MirrorStatus `json:"mirrors"`
}

// MirrorSyncReceipt says when a sync that was asked for is over.
type MirrorSyncReceipt struct {
	Seq int64 `json:"seq" doc:"The try has ended once the mirror's triedSeq is at least this"`
}

// CredentialList is an organisation's shared credentials, by name.
type CredentialList struct {
	Credentials []gitshelf.Credential `json:"credentials"`
}
