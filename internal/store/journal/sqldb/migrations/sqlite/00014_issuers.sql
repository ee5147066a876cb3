-- +goose Up

CREATE INDEX tokens_by_expiry ON tokens (live_until) WHERE live_until IS NOT NULL;

-- The audit log knows who made each personal and service token.
UPDATE secrets SET body = json_set(secrets.body, '$.createdBy', json(made.actor))
FROM (
    SELECT json_extract(body, '$.secret.id') AS id, json_extract(body, '$.actor') AS actor
    FROM audit WHERE json_extract(body, '$.type') = 'secret.created'
) AS made
WHERE made.id = secrets.id;
