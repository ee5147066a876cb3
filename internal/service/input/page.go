package input

import "github.com/gitshelf/gitshelf/internal/base/refusal"

// Page selects part of a list.
type Page struct {
	After string
	// Limit is a default when zero.
	Limit int
}

// MaxLimit is the most items on a page.
const MaxLimit = 1000

// Limit returns the size of page to use for the one that was asked for.
func Limit(limit, fallback int) (int, error) {
	switch {
	case limit < 0:
		return 0, refusal.Invalid("limit is negative").Fix("give a limit from 1 to %d, or leave it out", MaxLimit)
	case limit == 0:
		return fallback, nil
	}
	return min(limit, MaxLimit), nil
}

// List reads one row more than the page holds, to learn whether it is the last.
func List[Row, Item any](page Page, read func(limit int) ([]Row, error), view func(Row) (item Item, cursor string)) ([]Item, string, error) {
	limit, err := Limit(page.Limit, MaxLimit)
	if err != nil {
		return nil, "", err
	}
	rows, err := read(limit + 1)
	if err != nil {
		return nil, "", err
	}
	items, next := make([]Item, min(len(rows), limit)), ""
	for i := range items {
		items[i], next = view(rows[i])
	}
	if len(rows) <= limit {
		next = ""
	}
	return items, next, nil
}

// ErrNoPlace refuses a malformed Page.After.
var ErrNoPlace = refusal.Invalid("the list has no such place").Fix("start again from its first page")
