-- Options that were once accepted must still fire. "5M" meant minutes, and a key could be nothing but spaces.
UPDATE schedules SET options = json_replace(options, '$.delay', lower(options ->> '$.delay'))
WHERE json_type(options, '$.delay') = 'text' AND instr(options ->> '$.delay', 'M');

UPDATE schedules SET options = json_replace(options, '$.ttl', lower(options ->> '$.ttl'))
WHERE json_type(options, '$.ttl') = 'text' AND instr(options ->> '$.ttl', 'M');

UPDATE schedules SET options = json_replace(options, '$.idempotencyKeyTTL', lower(options ->> '$.idempotencyKeyTTL'))
WHERE json_type(options, '$.idempotencyKeyTTL') = 'text' AND instr(options ->> '$.idempotencyKeyTTL', 'M');

UPDATE schedules SET options = json_replace(options, '$.debounce.delay', lower(options ->> '$.debounce.delay'))
WHERE json_type(options, '$.debounce.delay') = 'text' AND instr(options ->> '$.debounce.delay', 'M');

UPDATE schedules SET options = json_replace(options, '$.debounce.maxDelay', lower(options ->> '$.debounce.maxDelay'))
WHERE json_type(options, '$.debounce.maxDelay') = 'text' AND instr(options ->> '$.debounce.maxDelay', 'M');

UPDATE schedules SET options = json_remove(options, '$.concurrencyKey')
WHERE trim(options ->> '$.concurrencyKey', char(9, 10, 11, 12, 13, 32, 160)) = '';
