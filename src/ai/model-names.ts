// One model goes by many names: "anthropic/claude-haiku-4.5" is answered by "claude-haiku-4-5-20251001".

/** What marks a snapshot, or an alias of one: "-2024-07-18", "@20251001", "-0731", "-002", ":latest", "-v1:0". */
const SNAPSHOT = /[-@:](\d{4}-\d\d-\d\d|\d{8}|\d{3,4}|latest|v\d:\d|0)$/;
/** A gateway sells these as models of their own, while the provider behind it reports only the plain model. */
const BILLING_MODE = /[-:](fast|ultrafast|batch|flex|free)$/;

/** In one spelling, and without the maker or path before it. */
export function bareName(model: string): string {
  return model
    .slice(model.lastIndexOf("/") + 1)
    .toLowerCase()
    .replaceAll(".", "-");
}

export function undated(model: string): string {
  return model.replace(SNAPSHOT, "");
}

/** Whether the answer came from the model that was asked for, or from a snapshot that its name stands for. */
export function isSameModel(asked: string, answered: string): boolean {
  const [wanted, got] = [bareName(asked), bareName(answered)];
  const names = [
    wanted,
    wanted.replace(/[-:](latest|0)$/, ""),
    asked.includes("/") && wanted.replace(BILLING_MODE, ""),
  ];
  return names.includes(got) || names.includes(undated(got)) || got === undated(wanted);
}

/** Whether its name asks a gateway for a rate that the name of the answer does not show. */
export function hasBillingMode(model: string): boolean {
  return BILLING_MODE.test(model);
}
