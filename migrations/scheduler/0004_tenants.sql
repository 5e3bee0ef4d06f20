ALTER TABLE `schedules` ADD `tenant` text;

CREATE INDEX `schedules_tenant` ON `schedules` (`tenant`,`id`) WHERE tenant IS NOT NULL;
