package gitshelf

import "time"

// The events of backups.
const (
	// EventBackupStarted is an audit event. The backup holds it.
	EventBackupStarted EventType = "backup.started"
	// EventServerRestored is an audit event that sets Restore.
	EventServerRestored EventType = "server.restored"
	// EventProjectRestored sets Restore. Its number skips ahead, past those of
	// the events that were lost.
	EventProjectRestored EventType = "project.restored"
)

// AttentionWritesLost says that the database went back in time, and where the lost pushes are.
const AttentionWritesLost AttentionKind = "writes-lost"

// BackupOptions vary a backup.
type BackupOptions struct {
	// SkipMissing takes the backup even if the blob store has lost or damaged
	// some packs or LFS objects.
	SkipMissing bool
}

// Restore says how far back a journal went: to a backup, or to wherever a
// failover or an older database file left it.
type Restore struct {
	BackupTime time.Time `json:"backupTime" doc:"When the backup was taken, or the time of the event numbered after. Later writes are lost"`
	Epoch      int64     `json:"epoch" doc:"The epoch that the restore began"`
	After      int64     `json:"after,omitempty" doc:"The project's last event that is known to have survived"`
	Rewound    bool      `json:"rewound,omitempty" doc:"The database went back by other means than gitshelf restore"`
}
