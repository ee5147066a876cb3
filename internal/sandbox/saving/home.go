package saving

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// chunkBytes is what is sent again when a file grows at its end, as a conversation does.
const chunkBytes = 128 << 10

// homeFile is a file, folder or link of HOME. It keeps its time, by which agents find their latest conversation.
type homeFile struct {
	Path    []byte      `json:"path"`
	Mode    fs.FileMode `json:"mode"`
	ModTime time.Time   `json:"modTime"`
	Link    []byte      `json:"link,omitempty"`
	Chunks  []string    `json:"chunks,omitempty"`
}

// walkHome visits what the workspace persists, by its path from HOME. It follows no link.
func (s *saver) walkHome(visit func(name string, info fs.FileInfo, err error)) {
	for _, persisted := range s.spec.Saving.Persist {
		top, ok := sandbox.UnderHome(persisted)
		if !ok {
			continue
		}
		_ = filepath.WalkDir(filepath.Join(s.spec.Home, top), func(path string, found fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil {
				info, err = found.Info()
			}
			if !errors.Is(err, fs.ErrNotExist) {
				visit(strings.TrimPrefix(path, s.spec.Home+"/"), info, err)
			}
			return nil
		})
	}
}

func (g *gathering) addHome() (failure error) {
	var files []homeFile
	g.saver.walkHome(func(name string, info fs.FileInfo, err error) {
		var file homeFile
		path := filepath.Join(g.saver.spec.Home, name)
		switch {
		case err != nil || failure != nil || info.IsDir():
		case info.Mode()&fs.ModeSymlink != 0:
			var link string
			link, err = os.Readlink(path)
			file.Link = []byte(link)
		case !info.Mode().IsRegular():
			return // A socket or a pipe holds nothing.
		case info.Size() > fileLimits[0] || info.Size() > g.limit && g.newBytes(path) > g.limit:
			g.leaveOut("%q, %s", "~/"+name, g.whyLarge())
			return
		default:
			var content *os.File
			if content, err = os.Open(path); err == nil {
				file.Chunks, failure = g.addChunks(io.LimitReader(content, fileLimits[0]))
				_ = content.Close()
			}
		}
		switch {
		case err == nil:
			file.Path, file.Mode, file.ModTime = []byte(name), info.Mode(), info.ModTime().UTC()
			files = append(files, file)
		case !errors.Is(err, fs.ErrNotExist):
			g.leaveOut("%q, which cannot be read", "~/"+name)
		}
	})
	if failure != nil || len(files) == 0 {
		return failure
	}
	listing, err := json.Marshal(files)
	if err == nil {
		g.Home, err = g.addChunks(bytes.NewReader(listing))
	}
	return err
}

// newBytes is how much of a file the chain lacks.
func (g *gathering) newBytes(path string) (lacking int64) {
	content, err := os.Open(path)
	if err != nil {
		return 0 // Saving it meets the same failure.
	}
	defer func() { _ = content.Close() }()
	for {
		sum := sha256.New()
		n, err := io.CopyN(sum, content, chunkBytes)
		if !g.part.has[fmt.Sprintf("%x", sum.Sum(nil))] {
			lacking += n
		}
		if err != nil {
			return lacking
		}
	}
}

func (g *gathering) addChunks(content io.Reader) (ids []string, _ error) {
	var chunk, packed bytes.Buffer
	for {
		chunk.Reset()
		if n, err := chunk.ReadFrom(io.LimitReader(content, chunkBytes)); n == 0 || err != nil {
			return ids, err
		}
		id := fmt.Sprintf("%x", sha256.Sum256(chunk.Bytes()))
		if ids = append(ids, id); g.part.has[id] {
			continue
		}
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(chunk.Bytes()) // A buffer takes all.
		_ = packer.Close()
		if err := g.part.add(entry{Kind: chunkEntry, ID: id, Size: int64(packed.Len())}, &packed); err != nil {
			return nil, err
		}
		g.part.has[id] = true
	}
}

// restoreHome writes nothing outside home, wherever the saved links lead.
func (u unpacked) restoreHome(home string) error {
	if len(u.Home) == 0 {
		return nil
	}
	var listing bytes.Buffer
	var files []homeFile
	if err := u.joinChunks(u.Home, &listing); err != nil {
		return err
	}
	if json.Unmarshal(listing.Bytes(), &files) != nil {
		return errDamaged
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, file := range files {
		if err := u.restoreFile(root, file); err != nil {
			return fmt.Errorf("restore ~/%s: %w", file.Path, err)
		}
	}
	return nil
}

func (u unpacked) restoreFile(root *os.Root, file homeFile) error {
	name := string(file.Path)
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	if file.Mode.IsDir() {
		return root.MkdirAll(name, file.Mode.Perm()|0o700)
	}
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	if file.Mode&fs.ModeSymlink != 0 {
		return root.Symlink(string(file.Link), name)
	}
	to, err := root.OpenFile(name, os.O_CREATE|os.O_WRONLY|os.O_EXCL, file.Mode.Perm())
	if err != nil {
		return err
	}
	return errors.Join(u.joinChunks(file.Chunks, to), to.Close(), root.Chtimes(name, file.ModTime, file.ModTime))
}

func (u unpacked) joinChunks(ids []string, to io.Writer) error {
	for _, id := range ids {
		packed, err := os.ReadFile(u.chunkFile(filepath.Base(id)))
		if err != nil {
			return errDamaged
		}
		chunk, err := gzip.NewReader(bytes.NewReader(packed))
		if err == nil {
			_, err = io.Copy(to, io.LimitReader(chunk, chunkBytes))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
