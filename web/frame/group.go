package frame

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/web/paths"
)

//go:embed templates assets
var files embed.FS

var assetTypes = map[string]string{
	".css": "text/css; charset=utf-8",
	".js":  "text/javascript; charset=utf-8",
	".svg": "image/svg+xml",
}

type asset struct {
	contentType string
	content     []byte
}

// Group is the files of some pages, in any folders. Each of its pages loads all
// its stylesheets and scripts, and may use the templates in its *parts.html.
type Group struct {
	site  *Site
	files fs.FS
	funcs template.FuncMap
	// templates and links are by a file's base name.
	templates, links map[string]string
	shared           []string
	styles, scripts  []string
}

// Group reads embedded files. funcs adds to the frame's helpers, and may be nil.
func (s *Site) Group(files embed.FS, funcs template.FuncMap) *Group {
	g := &Group{site: s, files: files, funcs: funcs, templates: map[string]string{}, links: map[string]string{}}
	// Reading an embed.FS cannot fail.
	_ = fs.WalkDir(files, ".", func(file string, entry fs.DirEntry, _ error) error {
		switch name := entry.Name(); {
		case strings.HasSuffix(name, "parts.html"):
			g.shared = append(g.shared, file)
		case path.Ext(name) == ".html":
			g.templates[name] = file
		case assetTypes[path.Ext(name)] != "":
			content, _ := files.ReadFile(file)
			g.AddAsset(name, content)
		}
		return nil
	})
	return g
}

// AddAsset adds a stylesheet or script. Its URL changes with its content, so a
// browser keeps it for good.
func (g *Group) AddAsset(name string, content []byte) {
	sum, ext := sha256.Sum256(content), path.Ext(name)
	hashed := fmt.Sprintf("%s.%x%s", strings.TrimSuffix(name, ext), sum[:6], ext)
	g.site.assets[hashed] = asset{contentType: assetTypes[ext], content: content}
	link := g.site.URL.At("assets", hashed)
	switch g.links[name] = link; ext {
	case ".css":
		g.styles = append(g.styles, link)
	case ".js":
		g.scripts = append(g.scripts, link)
	}
}

func (g *Group) parse(name string) (*template.Template, error) {
	parsed, err := template.New("").Funcs(g.site.helpers()).Funcs(g.funcs).ParseFS(files, "templates/layout.html")
	if err == nil {
		parsed, err = parsed.ParseFS(g.files, append([]string{g.templates[name]}, g.shared...)...)
	}
	if err != nil {
		return nil, fmt.Errorf("parse the template %q: %w", name, err)
	}
	return parsed, nil
}

func (s *Site) serveAsset(w http.ResponseWriter, r *http.Request) {
	admission.RecordOf(r.Context()).Route = paths.Root + "/assets/{name}"
	found, ok := s.assets[r.PathValue("name")]
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", found.contentType)
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	_, _ = w.Write(found.content) // the browser has gone
}
