CREATE TABLE IF NOT EXISTS tokens (tenant TEXT PRIMARY KEY, token TEXT NOT NULL);
-- A conversation is in one provider's form, so a tenant has one for each provider.
CREATE TABLE IF NOT EXISTS chats (
    tenant TEXT NOT NULL,
    provider TEXT NOT NULL,
    saved TEXT NOT NULL,
    PRIMARY KEY (tenant, provider)
);
