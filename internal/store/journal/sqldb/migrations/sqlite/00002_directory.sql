-- +goose Up

CREATE TABLE audit (
    seq         INTEGER NOT NULL PRIMARY KEY,
    change_id   TEXT    NOT NULL UNIQUE,
    fingerprint BLOB    NOT NULL,
    body        TEXT    NOT NULL
) STRICT;

CREATE TABLE accounts (
    id        TEXT    NOT NULL PRIMARY KEY,
    subject   TEXT,
    -- Null unless it is verified.
    email     TEXT,
    removed   INTEGER NOT NULL,
    claims_at INTEGER,
    body      TEXT    NOT NULL
) STRICT;
CREATE INDEX accounts_by_subject ON accounts (subject);
CREATE INDEX accounts_by_email ON accounts (email);
CREATE INDEX accounts_by_removed ON accounts (removed, id);

CREATE TABLE absorbed_accounts (
    id      TEXT NOT NULL PRIMARY KEY,
    account TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE secrets (
    id      TEXT NOT NULL PRIMARY KEY,
    hash    BLOB NOT NULL UNIQUE,
    account TEXT NOT NULL,
    org     TEXT NOT NULL,
    used_at INTEGER,
    body    TEXT NOT NULL
) STRICT;
CREATE INDEX secrets_by_holder ON secrets (account, org, id);

CREATE TABLE public_keys (
    id          TEXT NOT NULL PRIMARY KEY,
    fingerprint TEXT NOT NULL UNIQUE,
    account     TEXT NOT NULL,
    used_at     INTEGER,
    body        TEXT NOT NULL
) STRICT;
CREATE INDEX public_keys_by_account ON public_keys (account, id);

CREATE TABLE members (
    -- org:NAME or project:UID
    scope     TEXT NOT NULL,
    -- account:ID or group:NAME
    principal TEXT NOT NULL,
    access    TEXT NOT NULL,
    PRIMARY KEY (scope, principal)
) STRICT, WITHOUT ROWID;
CREATE INDEX members_by_principal ON members (principal, scope);

CREATE TABLE server_secrets (
    name   TEXT NOT NULL PRIMARY KEY,
    sealed BLOB NOT NULL
) STRICT;
