-- +goose Up

CREATE TABLE restores (
    id    TEXT NOT NULL PRIMARY KEY,
    -- Null until the restore has finished.
    epoch INTEGER
) STRICT;
