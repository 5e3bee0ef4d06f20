/** Its price is written by a script, so a plain `fetch` would not find it. */
export const SAMPLE_PAGE = `<!doctype html><title>Trail lantern</title><h1>Trail lantern</h1><p id="price"></p>
<script>document.getElementById("price").textContent = "Now $" + 4800 / 100</script>`;
