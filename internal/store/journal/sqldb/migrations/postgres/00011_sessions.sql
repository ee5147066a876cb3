-- +goose Up

CREATE TABLE sessions (
    hash       BYTEA  NOT NULL PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    body       TEXT   NOT NULL
);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);
