-- Format 2 adds key spaces for pollers, cursors in natural order and digests for long ids, all of which format 1's
-- server would misread. The tables and the rows that are there stay as they are.
SELECT 1;
