-- +goose Up

CREATE TABLE org_shelves (
    org  TEXT NOT NULL PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;
