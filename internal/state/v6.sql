-- The reviews that `review serve` has accepted.
CREATE TABLE reviews (
  id         INTEGER PRIMARY KEY,
  delivery   TEXT NOT NULL UNIQUE,         -- the digest of the webhook's body
  repo       TEXT NOT NULL,                -- owner/name
  number     INTEGER NOT NULL,
  head       TEXT NOT NULL,
  base       TEXT NOT NULL,                -- a branch
  asker      TEXT NOT NULL,                -- whose comment asked for it, or ''
  accept     TEXT NOT NULL,                -- the ids that the comment lets through, with spaces between
  is_member  INTEGER NOT NULL DEFAULT 0,   -- the asker is known to be one
  state      TEXT NOT NULL DEFAULT 'open', -- or how it ended
  report     TEXT NOT NULL DEFAULT '',     -- JSON, from when it is made until it is posted
  starts     INTEGER NOT NULL DEFAULT 0,   -- since it last stopped in good order
  failures   INTEGER NOT NULL DEFAULT 0,
  not_before INTEGER NOT NULL DEFAULT 0,   -- in Unix milliseconds
  created_at INTEGER NOT NULL              -- likewise
);
CREATE INDEX reviews_by_pull ON reviews (repo, number);
CREATE INDEX reviews_by_state ON reviews (state);
