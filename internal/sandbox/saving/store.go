package saving

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
)

// store is where a sandbox's saves go.
type store interface {
	// put fails with gitshelf.ErrConflict if the chain is not as s says.
	put(ctx context.Context, s state, request wire.SaveRequest, part *io.SectionReader) error
	// earlier lists the sandbox's saves but own, oldest first.
	earlier(ctx context.Context, own string) ([]gitshelf.Save, error)
	read(ctx context.Context, save gitshelf.Save, use func(io.Reader) error) error
}

func openStore(spec sandbox.Spec, patience time.Duration) (store, error) {
	if spec.Shelf == nil {
		return folderStore{file: filepath.Join(spec.Scratch, SaveFile), earlierFile: spec.Saving.Earlier}, nil
	}
	project, err := api.OfSandbox(spec)
	project.Patience = patience
	return serverStore{project: project, sandboxUID: spec.Saving.SandboxUID}, err
}

// serverStore is the project's.
type serverStore struct {
	project    api.Project
	sandboxUID string
}

func (s serverStore) put(ctx context.Context, at state, request wire.SaveRequest, part *io.SectionReader) error {
	head, err := json.Marshal(request)
	if err != nil {
		return err
	}
	head = append(head, '\n')
	_, err = api.Call[gitshelf.Save](ctx, s.project, api.Request{
		Method: "PUT", Path: "/saves/" + at.ID, Body: io.MultiReader(bytes.NewReader(head), part), Size: int64(len(head)) + part.Size(),
	})
	return err
}

func (s serverStore) earlier(ctx context.Context, own string) ([]gitshelf.Save, error) {
	list, err := api.Call[wire.SaveList](ctx, s.project, api.Request{Method: "GET", Path: "/saves?sandboxUid=" + url.QueryEscape(s.sandboxUID)})
	return slices.DeleteFunc(list.Saves, func(save gitshelf.Save) bool { return save.ID == own }), err
}

func (s serverStore) read(ctx context.Context, save gitshelf.Save, use func(io.Reader) error) error {
	return s.project.Do(ctx, api.Request{Method: "GET", Path: "/saves/" + save.ID + "?version=" + save.Version}, use)
}

// SaveFile, in the scratch folder, is the save of a sandbox that has no project. Its
// executor moves it out when the folders go.
const SaveFile = "saved"

type folderStore struct{ file, earlierFile string }

// put writes the whole chain anew, so that the file is never seen with half a part.
func (s folderStore) put(_ context.Context, at state, request wire.SaveRequest, part *io.SectionReader) error {
	var content io.Reader = part
	if request.Follows != "" {
		if info, err := os.Stat(s.file); err != nil || info.Size() != at.Bytes {
			return refusal.New(gitshelf.ErrConflict, "the save is not as it was left").Fix("save all of it again")
		}
		chain, err := os.Open(s.file)
		if err != nil {
			return err
		}
		defer func() { _ = chain.Close() }()
		content = io.MultiReader(chain, part)
	}
	if part.Size() == 0 {
		return nil
	}
	staged, err := durable.Stage(filepath.Dir(s.file), 0o644, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
	if err != nil {
		return err
	}
	return os.Rename(staged, s.file)
}

func (s folderStore) earlier(context.Context, string) ([]gitshelf.Save, error) {
	if s.earlierFile == "" {
		return nil, nil
	}
	info, err := os.Stat(s.earlierFile)
	if err != nil {
		return nil, err
	}
	return []gitshelf.Save{{ID: filepath.Base(s.earlierFile), SavedAt: info.ModTime()}}, nil
}

func (s folderStore) read(_ context.Context, _ gitshelf.Save, use func(io.Reader) error) error {
	file, err := os.Open(s.earlierFile)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return use(file)
}
