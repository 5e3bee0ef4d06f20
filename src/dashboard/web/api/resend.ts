/** The `Idempotency-Key` of each request whose outcome this tab does not know yet. */
const unsettled = new Map<string, string>();

/**
 * A `fetch` under which a person's second try is a resend of the first. Until the server has given its answer, the
 * same request goes with the same key, so a double click, or a click after "No answer came", creates one thing.
 */
export async function fetchOnce(url: string, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers);
  const fresh = headers.get("idempotency-key");
  if (fresh === null) return fetch(url, init);

  const request = `${url} ${init.body}`;
  const key = unsettled.get(request) ?? fresh;
  unsettled.set(request, key);
  headers.set("idempotency-key", key);
  const response = await fetch(url, { ...init, headers });
  await response.clone().arrayBuffer(); // the connection may yet be cut
  if (response.status < 500) unsettled.delete(request);
  return response;
}
