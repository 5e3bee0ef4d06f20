// Weighs the dashboard, and times a trace of 10,000 spans and a chat of 10,000 messages in Chromium.
import { readFileSync } from "node:fs";
import { loadavg } from "node:os";
import { gzipSync } from "node:zlib";
import { buildDashboard } from "../scripts/build-dashboard.ts";
import { Shop, until } from "../test/dashboard/shop.ts";

const SIZE = 10_000;
const OPENINGS = 5;
const FRAMES = 600;
/** A brisk turn of a wheel: 3,600 pixels a second. */
const PIXELS_A_FRAME = 60;

const kib = (bytes) => `${(bytes / 1024).toFixed(0)} KiB`;
const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];

/** The median time from navigation until `text` is on the page. */
async function timeToSee(page, path, text) {
  const times = [];
  for (let round = 0; round < OPENINGS; round++) {
    await page.open(path);
    const seen = await page.waitForFunction(
      (text) => document.body.textContent.includes(text) && performance.now(),
      text,
    );
    times.push(await seen.jsonValue());
  }
  return `${quantile(times, 0.5).toFixed(0)} ms`;
}

/** The page's own processor time, in milliseconds. Unlike a frame's length, it changes little on a busy machine. */
async function meter(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  return async () => {
    const { metrics } = await session.send("Performance.getMetrics");
    await session.detach();
    return metrics.find(({ name }) => name === "TaskDuration").value * 1000;
  };
}

async function scroll(box, step) {
  const spent = await meter(box.page());
  const { gaps, rows } = await box.evaluate(
    async (box, [frames, step]) => {
      const gaps = [];
      let rows = 0;
      for (let last = await new Promise(requestAnimationFrame); gaps.length < frames; ) {
        box.scrollTop += step;
        const now = await new Promise(requestAnimationFrame);
        gaps.push(now - last);
        last = now;
        rows = Math.max(rows, box.firstElementChild.childElementCount);
      }
      return { gaps, rows };
    },
    [FRAMES, step],
  );
  const frame = (share) => `${quantile(gaps, share).toFixed(1)} ms`;
  const work = ((await spent()) / FRAMES).toFixed(1);
  return `${work} ms of work a frame; median frame ${frame(0.5)}, p95 ${frame(0.95)}; at most ${rows} rows`;
}

await buildDashboard();
const shop = await new Shop().start();
try {
  const run = await shop.finish("sync-inventory", { steps: SIZE - 1 });
  const chat = await shop.longChat(SIZE);
  await until(async () => (await shop.get(`/runs/${run}/trace?limit=1`)).data[0]?.endedAt);
  const page = await shop.tab();

  await page.open("/");
  await page.locator("canvas").first().waitFor();
  console.log("First page, gzipped:", kib((await shop.weigh(page)).bytes));
  console.log("Added to a Worker, gzipped:", kib(gzipSync(readFileSync("src/dashboard/built.js")).length));

  console.log("Trace, first rows:", await timeToSee(page, `/runs/${run}`, "page-1"));
  // Until the last page has come, the count is followed by "so far".
  console.log("Trace, every span:", await timeToSee(page, `/runs/${run}`, "10,000 spansZoom"));
  console.log("Trace, scrolling:", await scroll(page.getByRole("tree"), PIXELS_A_FRAME));

  console.log("Chat, newest messages:", await timeToSee(page, `/sessions/${chat}`, `Message ${SIZE}.`));
  const transcript = page.getByRole("region", { name: "Transcript" });
  console.log("Chat, scrolling back:", await scroll(transcript, -PIXELS_A_FRAME));
  await until(() =>
    transcript.evaluate((box) => {
      box.scrollTop = 0;
      return box.textContent.includes("Message 1.");
    }),
  );
  console.log("Chat, scrolling with all loaded:", await scroll(transcript, PIXELS_A_FRAME));
  console.log("Load average:", loadavg()[0].toFixed(1), ...shop.problems);
} finally {
  await shop.stop();
}
