package journal

import "context"

// Settings describe the installation, and so stay out of a backup.
type Settings interface {
	// Setting is empty when it was never set.
	Setting(ctx context.Context, name string) (string, error)
	// SwapSetting fails with ErrMoved unless the setting has the old value.
	SwapSetting(ctx context.Context, name, old, value string) error
}
