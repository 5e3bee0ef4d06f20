ALTER TABLE `stint_approvals` ADD `lineage` text;
