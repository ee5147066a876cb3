package home

import "context"

// Forget lets a journal that names no blob take any store as its home.
func (r Record) Forget(ctx context.Context) error {
	last, err := r.Settings.Setting(ctx, setting)
	if err != nil {
		return err
	}
	return r.Settings.SwapSetting(ctx, setting, last, "")
}
