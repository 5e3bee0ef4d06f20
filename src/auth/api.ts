import { journaled } from "../engine/step.ts";
import { type PublicTokenOptions, signToken } from "./tokens.ts";

export const auth = {
  /** A token for a browser, limited to `scopes`. */
  createPublicToken(options: PublicTokenOptions): Promise<string> {
    return journaled("auth.createPublicToken", () => signToken(options));
  },
};
