-- +goose Up

CREATE TABLE vault (
    id     TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    sealed BYTEA NOT NULL
);
