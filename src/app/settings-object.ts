import { DurableObject } from "#workers";
import { AlertHub } from "../alerts/hub.ts";
import { Sender } from "../alerts/sender.ts";
import { AuditLog } from "../audit/log.ts";
import { Keyring } from "../auth/keys/keyring.ts";
import { Catalog } from "../evals/catalog.ts";
import { Report } from "../evals/report.ts";
import { answer } from "../platform/calls.ts";
import type { SettingsObject, SettingsPart } from "../platform/settings.ts";
import { PromptBook } from "../prompts/book.ts";

const PARTS: Record<string, new (ctx: DurableObjectState) => SettingsPart> = {
  alerts: AlertHub,
  "alert-senders": Sender,
  audit: AuditLog,
  evals: Catalog,
  "eval-reports": Report,
  keys: Keyring,
  prompts: PromptBook,
};

/** What changes without a deploy. Each capability has objects of its own, so a busy one delays no other. */
export class StintSettings extends DurableObject implements SettingsObject {
  readonly #part = new (PARTS[String(this.ctx.id.name).split("/", 1)[0] as string] as (typeof PARTS)[string])(this.ctx);

  override alarm(): void {
    this.#part.alarm();
  }

  wake() {
    return answer(() => this.#part.alarm());
  }

  call(method: string, args: unknown[]) {
    return answer(() => Reflect.apply(Reflect.get(this.#part, method), this.#part, args));
  }
}
