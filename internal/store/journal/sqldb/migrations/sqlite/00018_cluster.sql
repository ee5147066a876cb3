-- +goose Up

CREATE TABLE namespaces (
    org  TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (org, name)
) STRICT;

ALTER TABLE tokens ADD COLUMN pod_uid TEXT;
CREATE INDEX tokens_by_pod ON tokens (pod_uid) WHERE pod_uid IS NOT NULL;
-- Two projects' writes are not ordered, so only this keeps both from binding one pod.
CREATE UNIQUE INDEX tokens_one_for_a_pod ON tokens (pod_uid) WHERE pod_uid IS NOT NULL AND live_until IS NOT NULL;
