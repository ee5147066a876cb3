-- +goose Up

CREATE TABLE lesson_uses (
    project_uid TEXT COLLATE "C" NOT NULL,
    blob_id     TEXT COLLATE "C" NOT NULL,
    uses        BIGINT NOT NULL,
    last_at     BIGINT NOT NULL,
    PRIMARY KEY (project_uid, blob_id)
);

CREATE TABLE source_checks (
    project_uid TEXT COLLATE "C" NOT NULL,
    id          TEXT COLLATE "C" NOT NULL,
    state       TEXT COLLATE "C" NOT NULL,
    as_of       BIGINT NOT NULL,
    PRIMARY KEY (project_uid, id)
);
