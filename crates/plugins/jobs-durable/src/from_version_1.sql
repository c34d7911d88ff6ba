-- Runs after schema.sql. Version 1 had a column for each field, and an exit code only in the detail.
INSERT INTO records
SELECT id, owner, home, json_object(
    'job', json_object(
        'id', id,
        'kind', substr(id, 1, length(rtrim(id, '0123456789')) - 1),
        'label', label,
        'owner', owner,
        'status', status,
        'detail', detail,
        'started_at_ms', started_at_ms,
        'finished_at_ms', finished_at_ms,
        'output', json_object('cursor', cursor, 'end', output_end),
        'output_limit_bytes', output_limit_bytes,
        'placement', iif(home != id OR label GLOB 'left running by *', 'follow_on', 'background'),
        'facts', CASE WHEN detail GLOB 'exit code: [0-9]*' THEN
            json_object('exit', json_object('code', CAST(substr(detail, 12) AS INTEGER)))
        END
    ),
    'result_bytes', result_bytes,
    'stored_bytes', stored_bytes,
    'reported', json(iif(reported, 'true', 'false')),
    'stop_cause', stop_cause,
    'ticket', CASE WHEN reclaimer NOT NULL THEN json_object('reclaimer', reclaimer, 'text', ticket) END,
    'home', home
)
FROM jobs;

DROP TABLE jobs;
