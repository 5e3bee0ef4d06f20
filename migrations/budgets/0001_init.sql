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

CREATE TABLE `turns` (
	`place` text PRIMARY KEY NOT NULL,
	`line` text NOT NULL,
	`round` integer NOT NULL,
	`asked_at` integer NOT NULL,
	`tokens` integer NOT NULL,
	`step` text,
	`given_at` integer,
	`used` integer NOT NULL
) WITHOUT ROWID;

CREATE INDEX `turns_next` ON `turns` (`given_at`,`round`,`asked_at`);

CREATE INDEX `turns_line` ON `turns` (`line`,`round`);
