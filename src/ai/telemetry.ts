import type { TelemetryOptions } from "ai";

export function withoutOurs(given: TelemetryOptions | undefined): TelemetryOptions | undefined {
  return given;
}
