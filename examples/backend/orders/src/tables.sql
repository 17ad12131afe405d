CREATE TABLE IF NOT EXISTS orders (
    tenant TEXT NOT NULL,
    id INTEGER NOT NULL,
    item TEXT NOT NULL,
    paid_cents INTEGER NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE TABLE IF NOT EXISTS refunds (
    tenant TEXT NOT NULL,
    order_id INTEGER NOT NULL,
    cents INTEGER NOT NULL,
    reason TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS refunds_by_order ON refunds (tenant, order_id);
