-- +goose Up

CREATE TABLE vault (
    id     TEXT NOT NULL PRIMARY KEY,
    sealed BLOB NOT NULL
) STRICT;
