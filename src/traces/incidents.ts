import { type SettingsPart, settingsPart } from "../platform/settings.ts";

export const INCIDENT_TYPES = [
  "run.failed",
  "turn.failed",
  "error.new",
  "error.returned",
  "approval.pending",
  "tool.outcome_unknown",
] as const;

/** Something that a team may want to be told of. Its text has been through the app's privacy settings. */
export interface Incident {
  /** The same each time that it is reported. */
  id: string;
  type: (typeof INCIDENT_TYPES)[number];
  at: number;
  task: string | null;
  agent: string | null;
  runId: string | null;
  chatId: string | null;
  turnId: string | null;
  tags: string[];
  /** The error's name, or the tool's. */
  name: string;
  /** The error's message. Null for an approval, and with `recordContent: false`. */
  message: string | null;
  fingerprint: string | null;
  approvalId: string | null;
}

export interface IncidentSink extends SettingsPart {
  /** Stores them and answers. It may be given the same one again. */
  report(incidents: Incident[]): void;
  /** While an error is ignored, nobody is told of failures that have its fingerprint. */
  mute(fingerprint: string, muted: boolean): void;
}

export const incidentSink = settingsPart<IncidentSink>("alerts");
