-- Times are Unix milliseconds. Paths are bytes, and need not be UTF-8.
-- A list of paths or arguments is one BLOB, with a NUL after each item.

CREATE TABLE blobs (
    digest  TEXT PRIMARY KEY, -- SHA-256, in hex
    used_at INTEGER NOT NULL,
    in_file INTEGER NOT NULL, -- 1: the content is in blobs/<digest>
    content BLOB
);

CREATE TABLE changes (
    id         TEXT PRIMARY KEY,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    source     TEXT NOT NULL, -- the tool that staged it
    summary    TEXT NOT NULL,
    unfinished TEXT NOT NULL, -- why the run did not finish, or ''
    folders    BLOB NOT NULL  -- for each root, the deepest folder that holds all its ops
);

CREATE TABLE commits (
    seq          INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL UNIQUE,
    committed_at INTEGER NOT NULL,
    summary      TEXT NOT NULL,
    path         TEXT NOT NULL, -- its one file, or the folder that holds them all
    files        INTEGER NOT NULL,
    folders      BLOB NOT NULL,
    phase        TEXT NOT NULL, -- applying, applied (the old files still lie beside the new), done
    undoes       TEXT NOT NULL, -- a commit's id, or ''
    is_undo      INTEGER NOT NULL, -- 0 for a redo, which undoes an undo
    undone_by    TEXT NOT NULL
);
CREATE INDEX commits_unfinished ON commits (phase) WHERE phase <> 'done';

-- One path of a change or of a commit, each folder before what it holds.
CREATE TABLE ops (
    owner      TEXT NOT NULL, -- the id of the change or commit
    seq        INTEGER NOT NULL,
    id         TEXT NOT NULL, -- '' in a commit
    root       TEXT NOT NULL,
    path       TEXT NOT NULL,
    old_type   TEXT NOT NULL, -- file, dir, symlink, or '' for absent
    old_mode   INTEGER NOT NULL,
    old_digest TEXT NOT NULL,
    old_size   INTEGER NOT NULL,
    new_type   TEXT NOT NULL,
    new_mode   INTEGER NOT NULL,
    new_digest TEXT NOT NULL,
    new_size   INTEGER NOT NULL,
    conflict   TEXT NOT NULL,
    protected  TEXT NOT NULL,
    note       TEXT NOT NULL,
    PRIMARY KEY (owner, seq)
) WITHOUT ROWID;
CREATE INDEX ops_by_id ON ops (id) WHERE id <> '';

CREATE TABLE verdicts (
    seq        INTEGER PRIMARY KEY,
    change_id  TEXT NOT NULL REFERENCES changes ON DELETE CASCADE,
    checked_at INTEGER NOT NULL,
    digest     TEXT NOT NULL, -- of the change as it was checked
    argv       BLOB NOT NULL,
    exit_code  INTEGER NOT NULL,
    timed_out  INTEGER NOT NULL,
    rewrote    BLOB NOT NULL
);
CREATE INDEX verdicts_by_change ON verdicts (change_id);

CREATE TABLE runs (
    id         TEXT PRIMARY KEY,
    started_at INTEGER NOT NULL,
    dir        TEXT NOT NULL,
    task       TEXT NOT NULL,
    model      TEXT NOT NULL,
    change_id  TEXT NOT NULL,
    aborted    TEXT NOT NULL,
    transcript TEXT NOT NULL -- JSON: [{role, content, thinking, calls: [{name, arguments}], tool}]
);

CREATE TABLE jobs (
    id          TEXT PRIMARY KEY,
    kind        TEXT NOT NULL, -- the tool
    dir         TEXT NOT NULL, -- the call's first root, or ''
    created_at  INTEGER NOT NULL,
    finished_at INTEGER NOT NULL, -- or 0
    status      TEXT NOT NULL, -- running (its server holds the lock jobs/<id>), done, error
    cancelled   INTEGER NOT NULL,
    error       TEXT NOT NULL,
    result      TEXT NOT NULL  -- JSON, or ''
);

CREATE TABLE usage (
    day               TEXT NOT NULL, -- the local date, as 2026-12-31
    name              TEXT NOT NULL, -- a tool, an MCP method, or a command
    first_at          INTEGER NOT NULL,
    calls             INTEGER NOT NULL,
    prompt_tokens     INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    delegated_bytes   INTEGER NOT NULL,
    sent_bytes        INTEGER NOT NULL,
    PRIMARY KEY (day, name)
) WITHOUT ROWID;

CREATE TABLE models (
    server      TEXT NOT NULL, -- the provider's host and port
    name        TEXT NOT NULL, -- in lower case, without :latest
    used_at     INTEGER NOT NULL,
    eval_solved INTEGER NOT NULL,
    eval_tasks  INTEGER NOT NULL, -- 0 if it has not been through understudy eval
    PRIMARY KEY (server, name)
) WITHOUT ROWID;

-- Verified outcomes, for advice on routes. Neither table holds a task's text.
CREATE TABLE qa_records (
    project     TEXT NOT NULL,
    id          TEXT NOT NULL,
    recorded_at REAL NOT NULL, -- in seconds
    record      TEXT NOT NULL, -- JSON, as qa_record returns it
    PRIMARY KEY (project, id)
);

-- What became of each executed route and each check, verified or not.
CREATE TABLE qa_outcomes (
    project       TEXT NOT NULL,
    id            TEXT NOT NULL,
    recorded_at   REAL NOT NULL, -- in seconds
    outcome       TEXT NOT NULL, -- JSON: {source, status, verified, evidence_refs, features}
    feedback_id   TEXT NOT NULL, -- or ''
    correct_route TEXT NOT NULL, -- local or cloud, once route_feedback has said
    PRIMARY KEY (project, id)
);

-- What auto_route has spent on providers with a tier.
CREATE TABLE spending (
    day    TEXT PRIMARY KEY, -- the local date
    tokens INTEGER NOT NULL,
    usd    REAL NOT NULL
) WITHOUT ROWID;
