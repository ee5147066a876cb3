package gitshelf

import "time"

// The events of backups.
const (
	// EventBackupStarted is an audit event. The backup holds it.
	EventBackupStarted EventType = "backup.started"
	// EventServerRestored is an audit event that sets Restore.
	EventServerRestored EventType = "server.restored"
	// EventProjectRestored sets Restore. It follows the last event that the
	// backup held, so its number and later ones may have been given out before.
	EventProjectRestored EventType = "project.restored"
)

// BackupOptions vary a backup.
type BackupOptions struct {
	// SkipMissing takes the backup even if the blob store has lost or damaged
	// some packs or LFS objects.
	SkipMissing bool
}

// Restore says which backup a server was filled from.
type Restore struct {
	BackupTime time.Time `json:"backupTime" doc:"When the backup was taken. Later writes are lost"`
	Epoch      int64     `json:"epoch" doc:"The epoch that the restore began"`
}
