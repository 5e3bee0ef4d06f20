import type { StandardSchemaV1 } from "@standard-schema/spec";
import { z } from "zod";
import { registeredModel } from "../ai/named-models.ts";
import type { ModelSettings } from "../ai/with-prompt.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { checkOptions, checkSchema, describeIssues, ID } from "../platform/input.ts";
import { type Body, contentSchema, modelSchema, type Patch, patched, settingsSchema } from "./body.ts";
import { parseTemplate, type Template } from "./template.ts";
import { checkVariables, knownVariables, type Shape, shapeOfSchema } from "./variables.ts";

export interface PromptOptions {
  id: string;
  description?: string;
  /** A name in `createApp({ models })`, such as "openai:gpt-5". */
  model?: string;
  /** A Mustache template. */
  content: string;
  settings?: ModelSettings;
  /** Checks what `resolve()` is given, and says which variables an override may use. */
  variables?: StandardSchemaV1;
}

/** A prompt as this deployment's code has it. */
export interface PromptDefinition {
  id: string;
  description: string | null;
  body: Body;
  template: Template;
  schema: StandardSchemaV1 | undefined;
  known: Shape;
}

const optionsSchema = z.object({
  id: z.string().regex(ID, 'Use 1 to 128 letters, digits and _ . : -, such as "support"'),
  description: z.string().max(1000).optional(),
  model: modelSchema.optional(),
  content: contentSchema,
  settings: settingsSchema.optional(),
});

/** Module state, as the app's tasks are. */
let definitions = new Map<string, PromptDefinition>();

export function setPrompts(listed: PromptOptions[]): void {
  definitions = new Map();
  for (const definition of listed.map(readDefinition)) {
    if (definitions.has(definition.id)) {
      const message = `createApp lists two prompts with the id ${quote(definition.id)}. Rename one, or list it once.`;
      throw new StintError("invalid_definition", message);
    }
    definitions.set(definition.id, definition);
  }
}

export function allPrompts(): PromptDefinition[] {
  return [...definitions.values()];
}

export function getPrompt(id: string): PromptDefinition {
  const definition = definitions.get(id);
  if (definition) return definition;
  const known = [...definitions.keys()].slice(0, 50).join(", ") || "none";
  throw new StintError(
    "unknown_prompt",
    `There is no prompt ${quote(String(id))}. Check the id, or list it in createApp({ prompts }). This app has: ${known}.`,
  );
}

/** Refuses text or a model that this deployment could not serve. Returns the template that it would. */
export function checkFit(prompt: PromptDefinition, { content, model }: Patch | Body): Template {
  if (typeof model === "string") registeredModel(model);
  if (content === undefined) return prompt.template;
  const template = parseTemplate(content);
  checkVariables(template, prompt.known);
  return template;
}

function readDefinition(options: PromptOptions): PromptDefinition {
  const what = `The prompt ${quote(String(options.id))}`;
  checkOptions(what, options, [...Object.keys(optionsSchema.shape), "variables"]);
  checkSchema(`${what} has a \`variables\` that`, options.variables);
  try {
    const { data, error } = optionsSchema.safeParse(options);
    if (error) throw new Error(`Fix ${describeIssues(error.issues)}`);
    const body = patched({ content: data.content, model: null, settings: {} }, data);
    const template = parseTemplate(body.content);
    const declared = shapeOfSchema(options.variables);
    checkVariables(template, declared);
    if (body.model !== null) registeredModel(body.model);
    const known = knownVariables(declared, template);
    return { id: data.id, description: data.description ?? null, body, template, schema: options.variables, known };
  } catch (cause) {
    throw new StintError("invalid_definition", `${what} is not valid. ${(cause as Error).message}`, { cause });
  }
}
