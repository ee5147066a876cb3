// Package shelf shows a project's files and their history, and edits them.
package shelf

import (
	"embed"
	"html/template"

	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/web/diffview"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/markup"
	"github.com/gitshelf/gitshelf/web/paths"
)

//go:embed templates assets
var files embed.FS

type pages struct {
	memo   *browse.Memo
	markup *markup.Renderer

	folder   *frame.Page[folderView]
	document *frame.Page[documentView]
	editor   *frame.Page[editorView]
}

// Register adds the pages to the site.
func Register(site *frame.Site) {
	group := site.Group(files, template.FuncMap{"diff": diffview.File, "signed": signed, "entryIcon": entryIcon})
	diffview.AddStyles(group)
	p := &pages{memo: browse.NewMemo(), markup: markup.New()}
	if site.Service != nil { // a site without one only lists its routes
		site.Service.Upkeep.OnPurge(p.memo.Forget, p.markup.Forget)
	}
	p.folder = frame.NewPage(group, "folder.html", frame.TabShelf, p.loadFolder)
	p.document = frame.NewPage(group, "document.html", frame.TabShelf, p.loadDocument)
	p.editor = frame.NewPage(group, "editor.html", frame.TabShelf, p.loadEditor)

	const project, path = paths.ProjectRoute, "/{path...}"
	site.Get(project, redirecting(p.folder.Show))
	site.Get(project+"/tree"+path, redirecting(p.folder.Show))
	site.Get(project+"/doc"+path, redirecting(p.document.Show))
	site.Get(project+"/blame"+path, redirecting(frame.NewPage(group, "document.html", frame.TabShelf, p.loadBlame).Show))
	site.Get(project+"/raw"+path, serveRaw)
	site.Get(project+"/history"+path, frame.NewPage(group, "history.html", frame.TabShelf, loadHistory).Show)
	site.Get(project+"/commit/{id}", frame.NewPage(group, "commit.html", frame.TabShelf, loadCommit).Show)
	site.Get(project+"/compare", frame.NewPage(group, "commit.html", frame.TabShelf, loadComparison).Show)
	site.Get(project+"/branches", frame.NewPage(group, "branches.html", frame.TabShelf, loadBranches).Show)
	site.Get(project+"/edit"+path, redirecting(p.editor.Show))
	site.Post(project+"/edit"+path, p.editor.Form(p.save))
	site.Get(project+"/new", p.editor.Show)
	site.Post(project+"/new", p.editor.Form(p.save))
	site.Post(project+"/delete"+path, p.document.Form(remove))
}
