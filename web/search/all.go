package search

import (
	"strconv"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/web/frame"
)

type allView struct {
	gitshelf.SearchAllResult
	Query, Path string
	Sections    []frame.Link
	Pager       frame.Pager
}

func loadAll(r *frame.Request) (allView, error) {
	return allView{Query: r.Query("q"), Path: r.Query("path")}, nil
}

func findAll(r *frame.Request) (allView, error) {
	v, _ := loadAll(r)
	offset, _ := strconv.Atoi(r.Query("after")) // anything else is the first page
	var err error
	v.SearchAllResult, err = r.Service.Searches.All(r.Context(), r.Call, gitshelf.SearchAllQuery{Text: v.Query, Path: v.Path, Offset: offset})
	v.Pager, v.Sections = pager(r, offset+len(v.Shelves), v.Total), sections(r)
	return v, err
}
