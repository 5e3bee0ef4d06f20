import { readFile } from "node:fs/promises";
import { createClient } from "@libsql/client";
import {
  AISDKError,
  APICallError,
  generateText,
  NoObjectGeneratedError,
  Output,
  RetryError,
  TypeValidationError,
} from "ai";
import { sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/libsql";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { previewError, toJson } from "../../src/engine/json.ts";
import { decode, encodeError } from "../../src/engine/values.ts";
import { NonRetryableError, runs, step, task, wait } from "../../src/index.ts";
import { mockTask, scriptedModel } from "../../src/testing/index.ts";

const SECRET = "Bearer hunter2";

/** Twice, as when a step's error goes on to fail its run. */
const stored = (error) => decode(encodeError(decode(encodeError(error))));
const rejection = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );
const text = (error) => new TextDecoder().decode(encodeError(error));

/** Shaped as HTTP clients shape theirs: the request with its credentials, a response, and getters. */
class ClientError extends Error {
  name = "ClientError";
  config = {
    method: "POST",
    url: "https://shop.example/orders?key=hunter2",
    headers: { authorization: SECRET },
    adapter() {},
  };
  response = {
    status: 422,
    data: { errors: { password: ["Too short."] } },
    headers: { "retry-after": "7", "set-cookie": "session=hunter2" },
    headersDistinct: { "set-cookie": ["session=hunter2"] },
    config: this.config,
  };

  constructor() {
    super("Request failed.");
    Object.defineProperty(this, "session", { value: "private to the client" });
  }

  get status() {
    return this.response.status;
  }

  get broken() {
    throw new Error("Not now.");
  }

  get body() {
    return Promise.reject(new Error("Already read."));
  }
}

describe("what comes back", () => {
  test.each([
    ["zod 4", z],
    ["zod 3", z3],
  ])("from %s", (_, { object, number, string, union }) => {
    const { error } = object({ total: number(), id: union([string(), number()]) }).safeParse({
      total: "lots",
      id: null,
    });
    const back = stored(error);
    expect(toJson(back.issues)).toEqual(toJson(error.issues));
    expect([back.name, back.message, back.flatten()]).toEqual(["ZodError", error.message, error.flatten()]);
    expect(back.errors?.length).toBe(error.errors?.length);
  });

  test("a zod 4 error is one for zod's own functions", () => {
    const { error } = z.object({ total: z.number() }).safeParse({});
    expect(stored(error)).toBeInstanceOf(z.ZodError);
    expect(z.prettifyError(stored(error))).toBe(z.prettifyError(error));
  });

  test("Standard Schema issues that are instances, or hold functions and symbols", () => {
    class Issue {
      path = [{ key: "total" }, Symbol("tag")];
      requirement = () => true;
      get message() {
        return "Not a number.";
      }
    }
    expect(stored(Object.assign(new Error("Invalid."), { issues: [new Issue()] })).issues).toEqual([
      { message: "Not a number.", path: [{ key: "total" }, "Symbol(tag)"] },
    ]);
  });

  test("an AggregateError's errors, each with its own class and fields", async () => {
    const reasons = [z.number().safeParse("").error, new ClientError(), "text"];
    const back = stored(await rejection(Promise.any(reasons.map((reason) => Promise.reject(reason)))));
    expect(back).toBeInstanceOf(AggregateError);
    const [zod, client, plain] = back.errors;
    expect([zod.issues[0].code, client.status, plain]).toEqual(["invalid_type", 422, "text"]);
  });

  test("a DOMException, and Node's system errors", async () => {
    const aborted = stored(AbortSignal.abort().reason);
    expect([aborted instanceof DOMException, aborted.name, aborted.code]).toEqual([true, "AbortError", 20]);
    const missing = stored(await rejection(readFile("no-such-file")));
    expect(missing).toMatchObject({ code: "ENOENT", syscall: "open", path: "no-such-file", errno: expect.any(Number) });
  });

  test("drizzle's error, and libSQL's beneath it", async () => {
    const db = drizzle(createClient({ url: ":memory:" }));
    await db.run(sql`CREATE TABLE orders (id PRIMARY KEY)`);
    const error = await rejection(db.run(sql`INSERT INTO orders VALUES (${1}), (${1})`));
    const { name, code, extendedCode, rawCode } = error.cause;
    expect(code).toMatch(/CONSTRAINT/);
    expect(stored(error)).toMatchObject({
      query: error.query,
      params: [1, 1],
      cause: { name, code, extendedCode, rawCode },
    });
  });

  test("a subclass keeps the class that it extends", () => {
    class Declined extends NonRetryableError {
      name = "Declined";
    }
    expect(stored(new Declined("No."))).toBeInstanceOf(NonRetryableError);
    expect(stored(new Declined("No.")).name).toBe("Declined");
  });

  test("an HTTP client's getters and response, without its credentials", () => {
    const back = stored(new ClientError());
    expect([back.status, back.session]).toEqual([422, "private to the client"]);
    expect(back.config).toEqual({ method: "POST", url: "https://shop.example/orders" });
    expect(back.response).toMatchObject({
      data: { errors: { password: ["Too short."] } },
      headers: { "retry-after": "7" },
    });
    expect(text(new ClientError())).not.toContain("hunter2");
  });

  test("fetch's own Request, Response and Headers", () => {
    const request = new Request("https://shop.example/?key=hunter2", { headers: { authorization: SECRET } });
    const headers = new Headers({ "retry-after": "7", "set-cookie": "session=hunter2" });
    const error = new Error("Failed.", { cause: new Response("", { status: 429, headers }) });
    const back = stored(Object.assign(error, { request, headers, response: Response.error() }));
    expect([back.cause.status, back.cause.ok, back.headers.get("retry-after")]).toEqual([429, false, "7"]);
    expect([back.request.url, back.response.status]).toEqual(["https://shop.example/", 0]);
    expect(text(error)).not.toContain("hunter2");
  });

  test("the AI SDK's errors inside one another", () => {
    const request = { url: "", requestBodyValues: { prompt: "hunter2 ".repeat(10_000) } };
    const failed = new APICallError({
      ...request,
      message: "Overloaded.",
      statusCode: 529,
      responseBody: "x".repeat(20_000),
    });
    const error = new RetryError({ message: "Gave up.", reason: "maxRetriesExceeded", errors: [failed] });
    const back = stored(error);
    expect([RetryError, AISDKError, APICallError].map((Class) => Class.isInstance(back))).toEqual([true, true, false]);
    expect([APICallError.isInstance(back.lastError), back.errors[0].statusCode]).toEqual([true, 529]);
    expect(back.lastError.responseBody).toHaveLength(20_000);
    expect(text(error)).not.toContain("hunter2");
  });

  test("an error that was stored with none of this", () => {
    const before =
      '1[["Error",1],{"name":2,"message":3,"stack":4,"fields":5},"RangeError","Too many.","at shop.js",{"limit":6},3]';
    const back = decode(new TextEncoder().encode(before));
    expect(back).toBeInstanceOf(RangeError);
    expect([back.message, back.stack, back.limit]).toEqual(["Too many.", "at shop.js", 3]);
  });
});

describe("limits", () => {
  test("a long list keeps its first items, each whole", () => {
    const { error } = z.array(z.number()).safeParse(Array(20_000).fill(""));
    const { issues } = stored(error);
    expect(issues.length).toBeGreaterThan(300);
    expect(issues).toEqual(error.issues.slice(0, issues.length));
    expect(encodeError(error).length).toBeLessThan(300_000);
  });

  test("a huge field does not crowd out the next", () => {
    const back = stored(Object.assign(new ClientError(), { page: "x".repeat(1e7), reasons: [new Error("Why.")] }));
    expect([back.page.length > 60_000, back.page.length <= 65_536, back.reasons[0].message]).toEqual([
      true,
      true,
      "Why.",
    ]);
  });

  test("errors that are wide, deep or hold themselves", () => {
    const nest = (depth) => new AggregateError(depth === 0 ? [] : Array(50).fill(nest(depth - 1)), "Many.");
    const circular = new AggregateError([], "Again.");
    circular.errors.push(circular, { circular });
    circular.cause = circular;
    const fat = Object.assign(new Error("Fat."), Array(1000).fill("x".repeat(100_000)));
    for (const error of [nest(100), circular, fat]) {
      expect(encodeError(error).length).toBeLessThan(400_000);
      expect(stored(error).message).toBe(error.message);
    }
  });
});

describe("in a run", () => {
  const once = { retry: { maxAttempts: 1 } };

  test("a subtask's parent can tell why the model's output did not fit", async () => {
    const model = scriptedModel(['{"total":"lots"}']);
    const output = Output.object({ schema: z.object({ total: z.number() }) });
    const child = task({
      id: "child",
      run: () => step("ask", () => generateText({ model, output, prompt: "Hi" }), once),
    });
    const parent = task({
      id: "parent",
      async run() {
        const { error } = await child.triggerAndWait();
        await wait.for("1h");
        const kinds = [NoObjectGeneratedError.isInstance(error), TypeValidationError.isInstance(error.cause)];
        return [kinds, error.text, error.cause.cause.issues[0].path];
      },
    });
    const run = await mockTask(parent, { tasks: [child] }).trigger();
    expect(await run.result()).toEqual([[true, true], '{"total":"lots"}', ["total"]]);
  });

  test("what is kept for the code does not reach the trace, or the run's readers", async () => {
    expect(Object.keys(toJson(previewError(stored(new ClientError()))))).toEqual(["name", "message", "stack"]);
    const app = mockTask(task({ id: "fail", ...once, run: () => Promise.reject(new ClientError()) }));
    const run = await app.trigger();
    await app.advance("5s");
    const seen = JSON.stringify([await run.retrieve(), await runs.trace(run.id)]);
    expect(seen).toContain("Request failed.");
    expect(seen).not.toMatch(/hunter2|Too short|private to the client/);
  });
});
