import type { IncidentSink } from "../traces/incidents.ts";

export class AlertHub implements IncidentSink {
  alarm(): void {}
  report(): void {}
  mute(): void {}
}
