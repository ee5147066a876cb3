-- +goose Up

CREATE TABLE restores (
    id    TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    -- Null until the restore has finished.
    epoch BIGINT
);
