-- +goose Up

CREATE TABLE org_shelves (
    org  TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    body TEXT NOT NULL
);
