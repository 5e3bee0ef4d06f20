CREATE TABLE `stint_usage` (
	`tenant` text NOT NULL,
	`agent` text NOT NULL,
	`task` text NOT NULL,
	`model` text NOT NULL,
	`eval` integer NOT NULL,
	`time` integer NOT NULL,
	`id` text NOT NULL,
	`subject` text,
	`status` text NOT NULL,
	`calls` integer NOT NULL,
	`failed_calls` integer NOT NULL,
	`unpriced_calls` integer NOT NULL,
	`input_tokens` integer NOT NULL,
	`cached_input_tokens` integer NOT NULL,
	`cache_write_tokens` integer NOT NULL,
	`output_tokens` integer NOT NULL,
	`reasoning_tokens` integer NOT NULL,
	`cost` real NOT NULL,
	PRIMARY KEY(`tenant`, `time`, `id`)
) WITHOUT ROWID;

CREATE INDEX `stint_usage_subject` ON `stint_usage` (`tenant`,`subject`,`time`) WHERE subject IS NOT NULL;

CREATE TABLE `stint_usage_forgotten` (
	`whose` text PRIMARY KEY NOT NULL,
	`time` integer NOT NULL
) WITHOUT ROWID;

CREATE TABLE `stint_usage_hours` (
	`time` integer NOT NULL,
	`tenant` text NOT NULL,
	`agent` text NOT NULL,
	`task` text NOT NULL,
	`model` text NOT NULL,
	`eval` integer NOT NULL,
	`calls` integer NOT NULL,
	`failed_calls` integer NOT NULL,
	`unpriced_calls` integer NOT NULL,
	`input_tokens` integer NOT NULL,
	`cached_input_tokens` integer NOT NULL,
	`cache_write_tokens` integer NOT NULL,
	`output_tokens` integer NOT NULL,
	`reasoning_tokens` integer NOT NULL,
	`cost` real NOT NULL,
	PRIMARY KEY(`time`, `tenant`, `agent`, `task`, `model`, `eval`)
) WITHOUT ROWID;

-- The calls that the trace store holds already. They are from before tenants.
INSERT INTO stint_usage
SELECT '', coalesce(agent, ''), coalesce(task, ''), model, eval_id IS NOT NULL, CAST(started_at AS INTEGER), id,
  iif(eval_id IS NULL, owner, NULL), status,
  1, status <> 'ok', cost IS NULL AND (status = 'ok' OR coalesce(input_tokens, output_tokens) IS NOT NULL),
  coalesce(input_tokens, 0), coalesce(cached_input_tokens, 0), coalesce(cache_write_tokens, 0),
  coalesce(output_tokens, 0), coalesce(reasoning_tokens, 0), coalesce(cost, 0)
FROM stint_model_calls ORDER BY started_at;

INSERT INTO stint_usage_hours
SELECT time - time % 3600000 AS hour, tenant, agent, task, model, eval,
  sum(calls), sum(failed_calls), sum(unpriced_calls), sum(input_tokens), sum(cached_input_tokens),
  sum(cache_write_tokens), sum(output_tokens), sum(reasoning_tokens), sum(cost)
FROM stint_usage GROUP BY hour, tenant, agent, task, model, eval;
