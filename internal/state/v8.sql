-- The folders that an unfinished commit writes in, so that it can be mended after one was moved, and leaves each as it was.
CREATE TABLE work_folders (
    owner     TEXT NOT NULL REFERENCES commits (id) ON DELETE CASCADE,
    step      INTEGER NOT NULL, -- the first op whose spare names lie in it
    identity  TEXT NOT NULL,    -- as in homes, or ''
    read_only INTEGER NOT NULL, -- 1: the commit lets its owner write in it, and then takes that back
    PRIMARY KEY (owner, step)
) WITHOUT ROWID;
