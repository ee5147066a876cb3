package gitserver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/seal"
)

func (c Config) checkMasterKeys() error {
	if c.RotateMasterKey && c.Database != "" && c.OldMasterKey == "" {
		return refusal.Failure("there is no old master key to rotate from").
			Fix("leave --rotate-master-key out; to change keys, first restart every replica with " +
				"the present key in GITSHELF_OLD_MASTER_KEY and a new one in GITSHELF_MASTER_KEY")
	}
	if c.RotateMasterKey && c.Database == "" && c.MasterKey != "" {
		return refusal.Failure("the server cannot replace a master key that it was given").
			Fix("leave --rotate-master-key out, move the key to GITSHELF_OLD_MASTER_KEY, and put a new one in GITSHELF_MASTER_KEY")
	}
	if c.OldMasterKey != "" {
		if _, err := newSealer("the old master key", c.OldMasterKey); err != nil {
			return err
		}
	}
	if c.MasterKey == "" {
		return nil
	}
	_, err := seal.ParseKey(c.MasterKey)
	return err
}

func newSealer(source, text string) (*seal.Sealer, error) {
	key, err := seal.ParseKey(text)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", source, err)
	}
	return seal.New(key)
}

// sealer finds the master key, and moves to it all that an old one sealed. Each
// step can be repeated, so the next start finishes what a crash cut short.
func (f *dataFolder) sealer(ctx context.Context, config Config, records journal.Journal) (*seal.Sealer, error) {
	if config.Database != "" {
		return sharedSealer(ctx, config, records)
	}
	if config.RotateMasterKey {
		if err := f.setKeyAside(); err != nil {
			return nil, err
		}
	}
	old, err := f.oldSealer(config.OldMasterKey)
	if err != nil {
		return nil, err
	}
	text, source := config.MasterKey, "the master key"
	if text == "" {
		source = fmt.Sprintf("%q", f.path(masterKeyFile))
		text, err = f.secret(masterKeyFile, func() (string, error) { return f.newMasterKey(ctx, records, old) })
		if err != nil {
			return nil, err
		}
	}
	sealer, err := newSealer(source, text)
	if err != nil || old == nil {
		return sealer, err
	}
	sealer = sealer.WithOld(old)
	if err := reseal(ctx, config, records, sealer); err != nil {
		return nil, err
	}
	if err := os.Remove(f.path(oldMasterKeyFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return sealer, nil
}

func reseal(ctx context.Context, config Config, records journal.Journal, sealer *seal.Sealer) error {
	resealed, err := records.Reseal(ctx, sealer.Reseal)
	if err == nil && resealed > 0 {
		config.Logger.Info("rotated the master key", "resealed", resealed)
		err = recordRotation(ctx, records)
	}
	if err != nil {
		return fmt.Errorf("rotate the master key: %w", err)
	}
	return nil
}

// setKeyAside begins a rotation, unless one is under way or there is no key yet.
func (f *dataFolder) setKeyAside() error {
	if _, err := os.Stat(f.path(oldMasterKeyFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch err := os.Rename(f.path(masterKeyFile), f.path(oldMasterKeyFile)); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("set the master key aside: %w", err)
	}
	return durable.SyncDir(f.dir)
}

// oldSealer is nil when there is no old key.
func (f *dataFolder) oldSealer(given string) (old *seal.Sealer, err error) {
	if given != "" {
		if old, err = newSealer("the old master key", given); err != nil {
			return nil, err
		}
	}
	text, err := textfile.ReadFile(f.path(oldMasterKeyFile))
	if errors.Is(err, fs.ErrNotExist) {
		return old, nil
	}
	if err != nil {
		return nil, err
	}
	setAside, err := newSealer(fmt.Sprintf("%q", f.path(oldMasterKeyFile)), string(text))
	if err != nil {
		return nil, err
	}
	return setAside.WithOld(old), nil
}

// newMasterKey makes a key, unless the journal shows that one is lost.
func (f *dataFolder) newMasterKey(ctx context.Context, records journal.Journal, old *seal.Sealer) (string, error) {
	keys, err := records.SigningKeys(ctx)
	if err != nil {
		return "", fmt.Errorf("read signing keys: %w", err)
	}
	if len(keys) > 0 && !opens(old, keys[0]) {
		return "", refusal.Failure("%q is missing, and the journal holds keys that were sealed with it", f.path(masterKeyFile)).
			Fix("restore that file, or set GITSHELF_MASTER_KEY to the key that this server had")
	}
	return seal.NewKeyText(), nil
}

func opens(sealer *seal.Sealer, key journal.SigningKey) bool {
	if sealer == nil {
		return false
	}
	_, err := sealer.Open(journal.SigningKeyPurpose(key.ID), key.Sealed)
	return err == nil
}

func recordRotation(ctx context.Context, records journal.Directory) error {
	for {
		seq, err := records.DirectorySeq(ctx)
		if err == nil {
			err = records.Record(ctx, journal.Change{ID: uuid.NewString(), Event: gitshelf.AuditEvent{
				Seq: seq + 1, Type: gitshelf.EventMasterKeyRotated, Time: time.Now().UTC().Truncate(time.Millisecond),
			}})
		}
		if !errors.Is(err, journal.ErrMoved) {
			return err
		}
	}
}
