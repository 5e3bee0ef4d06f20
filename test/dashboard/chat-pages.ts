import { expect } from "vitest";

export const WEST = { timezoneId: "America/Los_Angeles" };
export const SIZES = { desktop: { width: 1440, height: 900 }, phone: { width: 390, height: 844 } };

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const see = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

/** Watches a control at every frame. What it returns requires that the control has never moved. */
export async function pin(control) {
  await control.hover();
  const places = await control.evaluateHandle((element) => {
    const seen = new Set();
    const look = () => {
      seen.add(JSON.stringify(element.getBoundingClientRect()));
      requestAnimationFrame(look);
    };
    look();
    return seen;
  });
  return async () =>
    expect(await places.evaluate((seen) => new Promise(requestAnimationFrame).then(() => [...seen]))).toHaveLength(1);
}

/** Has the server refuse changes while `attempt` runs, and requires that the page says why. */
export async function refused(page, attempt, shown = "Your role has changed.") {
  const json = { error: { code: "forbidden", message: "Your role has changed." } };
  const refuse = (route) =>
    route.request().method() === "GET" ? route.fallback() : route.fulfill({ status: 403, json });
  await page.route("**/v1/**", refuse);
  await attempt();
  await see(page, shown);
  await page.unroute("**/v1/**", refuse);
  if (await button(page, "Dismiss").isVisible()) await button(page, "Dismiss").dispatchEvent("click");
}

/** The requests that change something, from now on. */
export function changesFrom(page) {
  const paths = [];
  page.on("request", (request) => request.method() === "GET" || paths.push(request.url().split("/").at(-1)));
  return paths;
}
