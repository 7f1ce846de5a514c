-- What a check printed and found. JSON, {output, failures, strength}, or '' if that is not known.
ALTER TABLE verdicts ADD COLUMN detail TEXT NOT NULL DEFAULT '';

-- The change that a run went on from, or ''.
ALTER TABLE runs ADD COLUMN follows TEXT NOT NULL DEFAULT '';

ALTER TABLE usage RENAME TO usage_of_any_model;
CREATE TABLE usage (
    day               TEXT NOT NULL, -- the local date, as 2026-12-31
    name              TEXT NOT NULL, -- a tool, an MCP method, or a command
    first_at          INTEGER NOT NULL,
    calls             INTEGER NOT NULL,
    prompt_tokens     INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    delegated_bytes   INTEGER NOT NULL,
    sent_bytes        INTEGER NOT NULL,
    model             TEXT NOT NULL,    -- '' if none worked, or none is known
    tasks             INTEGER NOT NULL, -- the agent's runs
    checked           INTEGER NOT NULL, -- those of them that had a check
    passed            INTEGER NOT NULL,
    PRIMARY KEY (day, name, model)
) WITHOUT ROWID;
INSERT INTO usage SELECT *, '', 0, 0, 0 FROM usage_of_any_model;
DROP TABLE usage_of_any_model;

-- What a person has ticked and typed on the page, and not yet sent.
CREATE TABLE drafts (
    owner    TEXT NOT NULL, -- a change's id, or '' for the page's own settings
    key      TEXT NOT NULL,
    value    TEXT NOT NULL,
    saved_at INTEGER NOT NULL,
    PRIMARY KEY (owner, key)
) WITHOUT ROWID;
