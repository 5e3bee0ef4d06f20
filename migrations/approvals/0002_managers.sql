ALTER TABLE `approvals` ADD `terms` text;
