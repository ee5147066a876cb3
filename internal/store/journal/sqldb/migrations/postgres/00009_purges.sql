-- +goose Up

CREATE TABLE purges (
    project_uid TEXT COLLATE "C" NOT NULL,
    seq         BIGINT NOT NULL,
    -- 1 once its blobs are deleted.
    finished    BIGINT NOT NULL,
    body        TEXT   NOT NULL,
    PRIMARY KEY (project_uid, seq)
);
