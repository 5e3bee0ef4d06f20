// Writes a picture of every page to .cache/screenshots: in both themes, and at a phone's width.
import { buildDashboard } from "../../scripts/build-dashboard.ts";
import { liveThroughADay } from "./busy-day.ts";
import { Shop } from "./shop.ts";
import { prepareTour, visit } from "./tour.ts";

const VIEWS = {
  light: { colorScheme: "light" },
  dark: { colorScheme: "dark" },
  phone: { viewport: { width: 390, height: 844 } },
};

await buildDashboard();
const shop = await new Shop().start({ bindings: { SLOW: true } });
try {
  await liveThroughADay(shop);
  const tour = await prepareTour(shop);
  for (const [view, options] of Object.entries(VIEWS)) {
    const page = await shop.tab(options);
    for (const [name, stop] of Object.entries(tour)) {
      await visit(page, stop);
      await page.screenshot({ path: `.cache/screenshots/${name}-${view}.png` });
    }
  }
  console.log("The pictures are in .cache/screenshots", ...shop.problems);
} finally {
  await shop.stop();
}
