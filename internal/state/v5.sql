-- The blob that tells which files the project had when the change was staged, or '' if that is not known.
ALTER TABLE changes ADD COLUMN listing TEXT NOT NULL DEFAULT '';

-- Format 1 took a file as it was at the time for the base of a revert. A merge on that would drop the edits since the commit.
UPDATE ops SET conflict = 'was changed after the commit that this reverts', note = ''
WHERE note = 'it has changed since the commit, and this revert drops that edit too';
