package service

import "github.com/gitshelf/gitshelf/internal/base/refusal"

// Page selects part of a list.
type Page struct {
	After string
	// Limit is a default when zero.
	Limit int
}

const maxPageLimit = 1000

func pageLimit(limit, fallback int) (int, error) {
	switch {
	case limit < 0:
		return 0, refusal.Invalid("limit is negative").Fix("give a limit from 1 to %d, or leave it out", maxPageLimit)
	case limit == 0:
		return fallback, nil
	}
	return min(limit, maxPageLimit), nil
}

// listPage reads one row more than the page holds, to learn whether it is the last.
func listPage[Row, Item any](page Page, read func(limit int) ([]Row, error), view func(Row) (item Item, cursor string)) ([]Item, string, error) {
	limit, err := pageLimit(page.Limit, maxPageLimit)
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
