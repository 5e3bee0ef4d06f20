ALTER TABLE `stint_approvals` ADD `tenant` text;

CREATE INDEX `stint_approvals_tenant` ON `stint_approvals` (`tenant`,`status`,`created_at`,`id`) WHERE tenant IS NOT NULL;

ALTER TABLE `stint_chats` ADD `tenant` text;

CREATE INDEX `stint_chats_tenant` ON `stint_chats` (`tenant`,`created_at`,`id`) WHERE tenant IS NOT NULL;

ALTER TABLE `stint_model_calls` ADD `tenant` text;

CREATE INDEX `stint_model_calls_tenant` ON `stint_model_calls` (`tenant`,`started_at`) WHERE tenant IS NOT NULL;

ALTER TABLE `stint_runs` ADD `tenant` text;

CREATE INDEX `stint_runs_tenant` ON `stint_runs` (`tenant`,`created_at`,`id`) WHERE tenant IS NOT NULL;

ALTER TABLE `stint_scores` ADD `tenant` text;

CREATE INDEX `stint_scores_tenant` ON `stint_scores` (`tenant`,`created_at`,`id`) WHERE tenant IS NOT NULL;

ALTER TABLE `stint_spans` ADD `tenant` text;

ALTER TABLE `stint_turns` ADD `tenant` text;

CREATE INDEX `stint_turns_tenant` ON `stint_turns` (`tenant`,`started_at`) WHERE tenant IS NOT NULL;
