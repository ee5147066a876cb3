-- +goose Up

-- A term is the hash of a type, demand, person or path that finds the event.
CREATE TABLE event_terms (
    project_uid TEXT COLLATE "C" NOT NULL,
    term        BIGINT NOT NULL,
    seq         BIGINT NOT NULL,
    at          BIGINT NOT NULL,
    PRIMARY KEY (project_uid, term, seq)
);

ALTER TABLE demands ADD COLUMN state TEXT COLLATE "C" NOT NULL DEFAULT 'open';
ALTER TABLE demands ADD COLUMN active_at BIGINT NOT NULL DEFAULT 0;
CREATE INDEX demands_by_activity ON demands (project_uid, state, active_at, demand);

CREATE INDEX attention_inbox ON attention (state, id, project_uid);
