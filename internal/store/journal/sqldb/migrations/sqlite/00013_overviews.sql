-- +goose Up

-- A term is the hash of a type, demand, person or path that finds the event.
CREATE TABLE event_terms (
    project_uid TEXT    NOT NULL,
    term        INTEGER NOT NULL,
    seq         INTEGER NOT NULL,
    at          INTEGER NOT NULL,
    PRIMARY KEY (project_uid, term, seq)
) STRICT, WITHOUT ROWID;

ALTER TABLE demands ADD COLUMN state TEXT NOT NULL DEFAULT 'open';
ALTER TABLE demands ADD COLUMN active_at INTEGER NOT NULL DEFAULT 0;
CREATE INDEX demands_by_activity ON demands (project_uid, state, active_at, demand);

CREATE INDEX attention_inbox ON attention (state, id, project_uid);
