-- +goose Up

CREATE TABLE commit_origins (
    project_uid TEXT COLLATE "C" NOT NULL,
    commit_id   TEXT COLLATE "C" NOT NULL,
    body        TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (project_uid, commit_id)
);
