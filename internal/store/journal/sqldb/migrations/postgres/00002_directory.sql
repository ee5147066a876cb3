-- +goose Up

CREATE TABLE audit (
    seq         BIGINT NOT NULL PRIMARY KEY,
    change_id   TEXT COLLATE "C" NOT NULL UNIQUE,
    fingerprint BYTEA NOT NULL,
    body        TEXT COLLATE "C" NOT NULL
);

CREATE TABLE accounts (
    id        TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    subject   TEXT COLLATE "C",
    -- Null unless it is verified.
    email     TEXT COLLATE "C",
    removed   BIGINT NOT NULL,
    claims_at BIGINT,
    body      TEXT COLLATE "C" NOT NULL
);
CREATE INDEX accounts_by_subject ON accounts (subject);
CREATE INDEX accounts_by_email ON accounts (email);
CREATE INDEX accounts_by_removed ON accounts (removed, id);

CREATE TABLE absorbed_accounts (
    id      TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    account TEXT COLLATE "C" NOT NULL
);

CREATE TABLE secrets (
    id      TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    hash    BYTEA NOT NULL UNIQUE,
    account TEXT COLLATE "C" NOT NULL,
    org     TEXT COLLATE "C" NOT NULL,
    used_at BIGINT,
    body    TEXT COLLATE "C" NOT NULL
);
CREATE INDEX secrets_by_holder ON secrets (account, org, id);

CREATE TABLE public_keys (
    id          TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    fingerprint TEXT COLLATE "C" NOT NULL UNIQUE,
    account     TEXT COLLATE "C" NOT NULL,
    used_at     BIGINT,
    body        TEXT COLLATE "C" NOT NULL
);
CREATE INDEX public_keys_by_account ON public_keys (account, id);

CREATE TABLE members (
    -- org:NAME or project:UID
    scope     TEXT COLLATE "C" NOT NULL,
    -- account:ID or group:NAME
    principal TEXT COLLATE "C" NOT NULL,
    access    TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (scope, principal)
);
CREATE INDEX members_by_principal ON members (principal, scope);

CREATE TABLE server_secrets (
    name   TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    sealed BYTEA NOT NULL
);
