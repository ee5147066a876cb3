package wire

// BackupType is the media type of a backup.
const BackupType = "application/x-tar"
