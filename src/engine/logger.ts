import { preview, previewError } from "./json.ts";
import { currentScope } from "./scope.ts";

type Level = "debug" | "info" | "warn" | "error";

function at(level: Level) {
  return (message: string, fields?: Record<string, unknown>): void => {
    const scope = currentScope();
    if (!scope) {
      console[level](message, ...(fields ? [fields] : []));
      return;
    }
    const text = preview(message);
    const details = fields instanceof Error ? previewError(fields) : preview(fields);
    scope.caller.remarks.log(
      typeof text === "string" ? text : JSON.stringify(text),
      { level, fields: details },
      scope.step,
    );
  };
}

/** In a run or turn, a line goes to its trace, once, however often the code is replayed. Elsewhere, to the console. */
export const logger = { debug: at("debug"), log: at("info"), info: at("info"), warn: at("warn"), error: at("error") };
