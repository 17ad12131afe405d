CREATE TABLE IF NOT EXISTS gifts (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    price_cents INTEGER NOT NULL,
    min_age INTEGER NOT NULL,
    stock INTEGER NOT NULL CHECK (stock >= 0),
    interest TEXT NOT NULL,
    -- The relationships that the gift suits.
    suits TEXT NOT NULL,
    description TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS orders (
    id INTEGER PRIMARY KEY,
    principal TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    gift_id INTEGER NOT NULL REFERENCES gifts,
    quantity INTEGER NOT NULL,
    address TEXT NOT NULL,
    total_cents INTEGER NOT NULL,
    UNIQUE (principal, idempotency_key)
);

CREATE TABLE IF NOT EXISTS outbox (
    id INTEGER PRIMARY KEY,
    recipient TEXT NOT NULL,
    subject TEXT NOT NULL,
    body TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS tickets (
    id INTEGER PRIMARY KEY,
    principal TEXT,
    summary TEXT NOT NULL
);

-- The chat, while it waits for an approval.
CREATE TABLE IF NOT EXISTS paused_chat (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    conversation TEXT NOT NULL
);

INSERT OR IGNORE INTO gifts VALUES
    (1, 'Harbour trading game', 2800, 10, 12, 'games', 'friend coworker family', 'A board game of ships and bargains for two to five players.'),
    (2, 'Pocket chess set', 1450, 7, 30, 'games', 'friend coworker family', 'Magnetic pieces in a folding walnut case.'),
    (3, 'Lighthouse jigsaw', 1900, 9, 8, 'games', 'friend partner family', 'A puzzle of a thousand pieces.'),
    (4, 'Pour-over coffee kit', 3400, 16, 15, 'cooking', 'friend coworker partner', 'A glass dripper, a jug and forty filters.'),
    (5, 'Spice sampler', 2200, 12, 25, 'cooking', 'friend coworker family', 'Twelve tins of whole spices with recipe cards.'),
    (6, 'Cast iron skillet', 4900, 18, 6, 'cooking', 'partner family', 'A seasoned pan, 26 cm across.'),
    (7, 'Star atlas', 2600, 8, 10, 'books', 'friend partner family', 'A book of sky maps for every month.'),
    (8, 'Linen notebook', 1200, 10, 40, 'books', 'friend coworker partner family', 'Two hundred dotted pages that lie flat.'),
    (9, 'Trail running vest', 6500, 14, 4, 'sports', 'friend partner', 'A light vest with two soft flasks.'),
    (10, 'Table tennis set', 2400, 6, 18, 'sports', 'friend coworker family', 'Two bats, three balls and a net that clips to any table.'),
    (11, 'Wireless earbuds', 7900, 13, 9, 'technology', 'partner family', 'Noise cancelling, with a day of charge in the case.'),
    (12, 'Build-a-robot kit', 3900, 8, 0, 'technology', 'family', 'A walking robot to assemble without solder.'),
    (13, 'Thumb piano', 2900, 6, 14, 'music', 'friend partner family', 'A kalimba with seventeen keys and a song book.'),
    (14, 'Windowsill herb garden', 1800, 6, 22, 'gardening', 'friend coworker partner family', 'Three pots with basil, mint and chive seeds.');
