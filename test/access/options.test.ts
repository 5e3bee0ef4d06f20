import { expect, test } from "vitest";
import { exports } from "#workers";
import { cloudflareAccess } from "../../src/auth/sso/cloudflare-access.ts";
import { oidc } from "../../src/auth/sso/oidc.ts";
import { createApp } from "../../src/index.ts";
import { stubOf } from "../../src/platform/calls.ts";
import { listen } from "./callers.ts";

const roles = { admin: { emails: ["admin@example.com"] } };
const provider = { issuer: "https://id.example.com", clientId: "stint", roles };

test.each([
  ["no path or wildcard", () => createApp({ allowedOrigins: ["https://*.example.com"] })],
  ["in full", () => createApp({ allowedOrigins: ["example.com"] })],
  ["must be a list", () => createApp({ allowedOrigins: "https://example.com" })],
  ["what oidc", () => createApp({ sso: provider })],
  ["Only localhost", () => oidc({ ...provider, issuer: "http://localhost.example.com" })],
  ["clientId", () => oidc({ ...provider, clientId: undefined })],
  ["at least one role", () => oidc({ ...provider, roles: {} })],
  ["owner", () => oidc({ ...provider, roles: { owner: {} } })],
  ["one address", () => oidc({ ...provider, roles: { admin: { emails: ["a@example.com, b@example.com"] } } })],
  ["AUD tag", () => cloudflareAccess({ team: "acme", roles })],
  ["at least a day", () => createApp({ auditRetention: "23h" })],
  ['"weur"', () => createApp({ locationHint: "europe" })],
])("a mistake in the options is refused with its fix: %s", (message, define) => {
  expect(define).toThrow(message);
});

test("a provider that is not there is named, and is not taken for a bad token", async () => {
  const { url, stop } = await listen((_, response) => response.writeHead(404).end());
  const token = `${btoa('{"alg":"RS256"}')}.e30.e30`;
  const request = new Request(url, { headers: { "cf-access-jwt-assertion": token } });
  const outage = { code: "unavailable", message: expect.stringContaining(url) };
  await expect(oidc({ ...provider, issuer: url }).begin(url)).rejects.toMatchObject(outage);
  await expect(cloudflareAccess({ team: url, audience: "tag", roles }).identify(request)).rejects.toMatchObject(outage);
  stop();
});

// Local workerd has no jurisdictions, and one location.
test("stubs are made in the jurisdiction, with the hint", () => {
  const within = (jurisdiction) => ({
    jurisdiction: within,
    getByName: (name, options) => ({ name, jurisdiction, ...options }),
  });
  exports.StintChat = within(undefined);
  createApp({ locationHint: " WEUR", jurisdiction: "EU" });
  expect(stubOf("StintChat", "c")).toEqual({ name: "c", jurisdiction: "eu", locationHint: "weur" });
});
