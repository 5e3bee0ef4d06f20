import cronstrue from "cronstrue";

export function inWords(cron: string): string {
  const words = cronstrue.toString(cron, {
    use24HourTimeFormat: true,
    verbose: true,
    throwExceptionOnParseError: false,
  });
  return words.replace(/, every (hour|day)(, every day)?$/, (ending) => (words.startsWith("At") ? ending : ""));
}
