-- +goose Up

CREATE INDEX tokens_by_expiry ON tokens (live_until) WHERE live_until IS NOT NULL;

-- The audit log knows who made each personal and service token.
-- Other events are not parsed, since jsonb refuses a text with a NUL in it.
WITH made AS MATERIALIZED (
    SELECT body::jsonb AS event FROM audit
    WHERE body LIKE '%"type":"secret.created"%' AND strpos(body, '\u0000') = 0
)
UPDATE secrets SET body = jsonb_set(secrets.body::jsonb, '{createdBy}', made.event -> 'actor')::text
FROM made
WHERE made.event -> 'secret' ->> 'id' = secrets.id;
