-- Times are milliseconds since 1970, by the database's clock. Each id is a SHA-256 digest.

-- Idempotency keys and used approvals. A row has a holder while its call runs, and a record after that.
CREATE TABLE tool_core_keys (
    id BYTEA PRIMARY KEY,
    fingerprint BYTEA NOT NULL,
    holder BYTEA,
    held_since BIGINT NOT NULL,
    lease_end BIGINT NOT NULL,
    started BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    record BYTEA
);
CREATE INDEX tool_core_keys_by_expiry ON tool_core_keys (expires);

-- The calls that count against a rate limit, numbered in order within their window.
CREATE TABLE tool_core_calls (
    window_id BYTEA NOT NULL,
    number BIGINT NOT NULL,
    called BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    PRIMARY KEY (window_id, number)
);
CREATE INDEX tool_core_calls_by_expiry ON tool_core_calls (expires);
