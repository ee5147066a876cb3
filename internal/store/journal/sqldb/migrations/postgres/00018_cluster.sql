-- +goose Up

CREATE TABLE namespaces (
    org  TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (org, name)
);

ALTER TABLE tokens ADD COLUMN pod_uid TEXT COLLATE "C";
CREATE INDEX tokens_by_pod ON tokens (pod_uid) WHERE pod_uid IS NOT NULL;
-- Two projects' writes are not ordered, so only this keeps both from binding one pod.
CREATE UNIQUE INDEX tokens_one_for_a_pod ON tokens (pod_uid) WHERE pod_uid IS NOT NULL AND live_until IS NOT NULL;
