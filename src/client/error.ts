/** Every failure of the client: a refusal from the server, or a request that got no answer. */
export class StintClientError extends Error {
  override name = "StintClientError";

  constructor(
    /** One of the HTTP API's codes, or "network_error" or "unexpected_response". */
    readonly code: string,
    message: string,
    /** The HTTP status, or 0 if there was no HTTP response. */
    readonly status = 0,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function networkError(message: string, cause?: unknown): StintClientError {
  return new StintClientError("network_error", message, 0, { cause });
}

/** Whether the same request might succeed later. A gateway's status counts, whatever page came with it. */
export function isTransient(error: unknown): boolean {
  if (!(error instanceof StintClientError)) return false;
  if (error.code === "unexpected_response") return error.status >= 500 || error.status === 429;
  return error.code === "network_error" || error.code === "unavailable";
}

export async function refusalIn(response: Response): Promise<StintClientError> {
  const body = (await response.json().catch(() => null)) as { error?: { code?: unknown; message?: unknown } } | null;
  const { code, message } = body?.error ?? {};
  return typeof code === "string" && typeof message === "string"
    ? new StintClientError(code, message, response.status)
    : unexpectedResponse(response);
}

export function unexpectedResponse({ status }: Response): StintClientError {
  const advice =
    status >= 500
      ? "The app, or a proxy in between, seems to be down. Try again shortly."
      : "Check baseUrl, which must include the app's basePath, and any proxy in between.";
  const message = `The answer, with status ${status}, is not from Stint. ${advice}`;
  return new StintClientError("unexpected_response", message, status);
}
