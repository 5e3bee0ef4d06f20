CREATE TABLE `charges` (
	`scope` text NOT NULL,
	`at` integer NOT NULL,
	`amount` integer NOT NULL,
	PRIMARY KEY(`scope`, `at`)
) WITHOUT ROWID;

CREATE INDEX `charges_at` ON `charges` (`at`);

CREATE TABLE `reservations` (
	`id` text PRIMARY KEY NOT NULL,
	`at` integer NOT NULL,
	`claim` text NOT NULL
) WITHOUT ROWID;
