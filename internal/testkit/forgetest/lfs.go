package forgetest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// LFSAttributes is a .gitattributes that sends *.bin to LFS.
const LFSAttributes = "*.bin filter=lfs diff=lfs merge=lfs -text\n"

func oidOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// Pointer returns the file that stands for content in git.
func Pointer(content string) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oidOf(content), len(content))
}

// CommitLFS commits one *.bin file through LFS, with LFSAttributes, and returns the commit's id.
func (r *Repo) CommitLFS(branch, path, content string) string {
	r.forge.t.Helper()
	must(r.forge.t, r.storeLFS(content))
	return r.Commit(branch, Files{".gitattributes": LFSAttributes, path: Pointer(content)})
}

// LFSConfig is a .lfsconfig that names this repository's LFS server.
func (r *Repo) LFSConfig() string { return "[lfs]\n\turl = " + r.URL + "/info/lfs\n" }

// HasLFS reports whether the repository holds content as an LFS object.
func (r *Repo) HasLFS(content string) bool { return r.hasLFS(oidOf(content)) }

func (r *Repo) hasLFS(oid string) bool {
	_, err := os.Stat(r.lfsPath(oid))
	return err == nil
}

func (r *Repo) lfsPath(oid string) string { return filepath.Join(r.Dir, "lfs-"+filepath.Base(oid)) }

func (r *Repo) storeLFS(content string) error {
	return os.WriteFile(r.lfsPath(oidOf(content)), []byte(content), 0o600)
}

type lfsLink struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

func (r *Repo) lfsLink(path string, write bool) lfsLink {
	token := r.forge.ReadToken
	if write {
		token = r.forge.WriteToken
	}
	authorization := "Basic " + base64.StdEncoding.EncodeToString([]byte("git:"+token))
	return lfsLink{Href: r.URL + "/info/lfs" + path, Header: map[string]string{"Authorization": authorization}}
}

type lfsBatch struct {
	Operation string      `json:"operation,omitempty"`
	Objects   []lfsObject `json:"objects"`
}

type lfsObject struct {
	OID     string             `json:"oid"`
	Size    int64              `json:"size"`
	Actions map[string]lfsLink `json:"actions,omitempty"`
	Error   *lfsError          `json:"error,omitempty"`
}

type lfsError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *Repo) serveLFS(w http.ResponseWriter, request *http.Request, path string, now settings) {
	oid, isObject := strings.CutPrefix(path, "objects/")
	upload := request.Method == http.MethodPut
	switch {
	case !isObject:
		http.NotFound(w, request)
	case oid == "batch":
		r.serveBatch(w, request, now)
	case !r.forge.allow(w, request, upload, now):
	case upload:
		content, err := io.ReadAll(request.Body)
		if err != nil || oidOf(string(content)) != oid || r.storeLFS(string(content)) != nil {
			http.Error(w, "The object was not stored.", http.StatusUnprocessableEntity)
		}
	default:
		http.ServeFile(w, request, r.lfsPath(oid))
	}
}

func (r *Repo) serveBatch(w http.ResponseWriter, request *http.Request, now settings) {
	var batch lfsBatch
	if err := json.NewDecoder(request.Body).Decode(&batch); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	upload := batch.Operation == "upload"
	if !r.forge.allow(w, request, upload, now) {
		return
	}
	for i, object := range batch.Objects {
		switch has := r.hasLFS(object.OID); {
		case has != upload:
			link := r.lfsLink("/objects/"+object.OID, upload)
			if upload && now.chunked {
				link.Header["Transfer-Encoding"] = "chunked"
			}
			batch.Objects[i].Actions = map[string]lfsLink{batch.Operation: link}
		case !has:
			batch.Objects[i].Error = &lfsError{Code: http.StatusNotFound, Message: "Object does not exist"}
		}
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	_ = json.NewEncoder(w).Encode(lfsBatch{Objects: batch.Objects})
}
