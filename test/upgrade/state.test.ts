import { chats } from "./chats.ts";
import { runs } from "./runs.ts";
import { settings } from "./settings.ts";
import { acrossUpgrade } from "./upgrade.ts";

acrossUpgrade({ ...settings, ...runs, ...chats });
