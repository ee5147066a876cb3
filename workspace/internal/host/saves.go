package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/saving"
)

// savesDir, in the state folder, has the saves of sandboxes of no project whose folders
// are gone. Each is a file named by its id, with a description beside it.
const (
	savesDir        = "saves"
	descriptionType = ".json"
)

// noteSave passes over the status of folders that never saved.
func (r *record) noteSave(status sandbox.SaveStatus) {
	if !status.SavedAt.IsZero() {
		r.Save = lastSave{ID: status.ID, At: status.SavedAt, HoldsWork: status.HoldsWork}
	}
}

func (s site) saving() *sandbox.Saving {
	r := s.record
	saves := &sandbox.Saving{
		Every: cmp.Or(r.Plan.SaveEvery, sandbox.DefaultSaveEvery), Persist: r.Plan.Persist, SandboxUID: r.UID,
		Restore: r.Fallback == gitshelf.SandboxSuspended, Expected: r.Save.HoldsWork || r.Save.ID != "" && len(r.Plan.Persist) > 0,
	}
	if _, err := os.Stat(filepath.Join(s.box.Mounts.Run, r.Save.ID)); err == nil && r.Save.ID != "" {
		saves.Earlier = filepath.Join(s.view.Run, r.Save.ID)
	}
	return saves
}

// lendSave shows a resuming sandbox of no project its last save.
func (e *Executor) lendSave(s site) error {
	r := s.record
	if r.Plan.Project != "" || r.Save.ID == "" || r.Fallback != gitshelf.SandboxSuspended {
		return nil
	}
	err := os.Link(StateSaves(e.Dir).file(r.Save.ID), filepath.Join(s.box.Mounts.Run, r.Save.ID))
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return nil // The sandbox says so if one that held work is gone.
	}
	return err
}

// keepSave moves the save of a sandbox of no project out of its folders. It can be repeated.
func (e *Executor) keepSave(s site) error {
	saves, scratch := StateSaves(e.Dir), s.box.Mounts.Scratch
	save, ok := describeSave(s.record, scratch)
	if !ok {
		return nil
	}
	description, err := json.Marshal(save)
	if err == nil {
		err = durable.MkdirAll(filepath.Join(e.Dir, savesDir), 0o700)
	}
	if err == nil {
		err = durable.WriteFile(saves.file(save.ID)+descriptionType, description, 0o600)
	}
	if err == nil {
		err = os.Rename(filepath.Join(scratch, saving.SaveFile), saves.file(save.ID))
	}
	if err != nil || !saving.Status(scratch).ReplacesEarlier {
		return err
	}
	lent, _ := os.ReadDir(s.box.Mounts.Run) // It has the one that was restored.
	for _, entry := range lent {
		if earlier, err := saves.describe(entry.Name()); err == nil && earlier.SandboxUID == save.SandboxUID && earlier.ID != save.ID {
			return saves.remove(earlier.ID)
		}
	}
	return nil
}

// dropIdleSave follows a deletion.
func (e *Executor) dropIdleSave(f folder) error {
	r, err := f.read()
	if err != nil || r.Plan.Project != "" || r.Save.ID == "" || r.Save.HoldsWork {
		return err
	}
	return StateSaves(e.Dir).remove(r.Save.ID)
}

// describeSave reports whether the scratch folder has a save.
func describeSave(r record, scratch string) (gitshelf.Save, bool) {
	status := saving.Status(scratch)
	info, err := os.Lstat(filepath.Join(scratch, saving.SaveFile))
	if r.Plan.Project != "" || status.ID == "" || err != nil || !info.Mode().IsRegular() {
		return gitshelf.Save{}, false
	}
	return gitshelf.Save{
		ID: status.ID, Sandbox: r.Plan.Name, SandboxUID: r.UID, StartedAt: r.CreatedAt, SavedAt: status.SavedAt,
		Bytes: info.Size(), HoldsWork: status.HoldsWork, LeftOut: status.LeftOut, Final: r.Ending != nil && status.Failure == "",
	}, true
}

// StateSaves are the saves in a state folder, which it names.
type StateSaves string

func (s StateSaves) file(id string) string {
	return filepath.Join(string(s), savesDir, filepath.Base(id))
}

func (s StateSaves) describe(id string) (save gitshelf.Save, err error) {
	description, err := os.ReadFile(s.file(id) + descriptionType)
	if err == nil {
		err = json.Unmarshal(description, &save)
	}
	return save, err
}

// inFolders visits the saves that are still in their sandboxes' folders.
func (s StateSaves) inFolders(visit func(save gitshelf.Save, scratch string)) error {
	folders, err := foldersIn(string(s))
	for _, f := range folders {
		if r, err := f.read(); err == nil {
			scratch := mounts(f, r).Scratch
			if save, ok := describeSave(r, scratch); ok {
				visit(save, scratch)
			}
		}
	}
	return err
}

// List returns them oldest first.
func (s StateSaves) List() (saves []gitshelf.Save, _ error) {
	entries, err := os.ReadDir(filepath.Join(string(s), savesDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if save, err := s.describe(entry.Name()); err == nil {
			saves = append(saves, save)
		}
	}
	err = s.inFolders(func(save gitshelf.Save, _ string) { saves = append(saves, save) })
	slices.SortStableFunc(saves, func(a, b gitshelf.Save) int { return a.SavedAt.Compare(b.SavedAt) })
	return saves, err
}

// Open streams the content of one.
func (s StateSaves) Open(id string) (io.ReadCloser, error) {
	file, err := os.Open(s.file(id))
	if errors.Is(err, fs.ErrNotExist) {
		_ = s.inFolders(func(save gitshelf.Save, scratch string) { // If this fails, the save is not found.
			if save.ID == id && file == nil {
				file, err = sandbox.OpenInScratch(scratch, saving.SaveFile)
			}
		})
	}
	return file, err
}

// Forget refuses one that is still in its sandbox's folders.
func (s StateSaves) Forget(save gitshelf.Save) error {
	if _, err := s.describe(save.ID); err != nil {
		return refusal.New(gitshelf.ErrConflict, "sandbox %s still has its folders, and the save is in them", save.Sandbox).
			Fix("first run: gitshelf workspace delete %s --force", save.Sandbox)
	}
	return s.remove(save.ID)
}

// remove is for one whose sandbox's folders are gone. A missing one is no error.
func (s StateSaves) remove(id string) error {
	return errors.Join(os.RemoveAll(s.file(id)), os.RemoveAll(s.file(id)+descriptionType))
}
