import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { ResolvedPrompt } from "../ai/with-prompt.ts";
import type { KeyOption } from "../engine/step.ts";
import { givenOptions, type PromptOptions } from "./definition.ts";
import { resolvePrompt } from "./resolve.ts";

export interface Prompt<Variables = never, Model extends string | undefined = string | undefined> {
  readonly id: string;
  /** Fills in the version that applies to this chat or run. A replay gets the same answer. */
  resolve(
    ...args: Record<never, never> extends Variables
      ? [variables?: Variables, options?: KeyOption]
      : [variables: Variables, options?: KeyOption]
  ): Promise<ResolvedPrompt<Model>>;
}

type Trim<Text> = Text extends ` ${infer Rest}` | `${infer Rest} ` | `{${infer Rest}` | `&${infer Rest}`
  ? Trim<Rest>
  : Text;
type Root<Name> = Name extends `!${string}` ? never : Name extends `${infer First}.${string}` ? First : Name;
type Names<Content, Found = never> = Content extends `${string}{{${infer Tag}}}${infer Rest}`
  ? Names<Rest, Found | Root<Trim<Tag>>>
  : Found;

/** Which object a name belongs to cannot be told from a template with sections. */
type VariablesIn<Content extends string> = string extends Content
  ? Record<string, unknown>
  : Content extends `${string}{{${"#" | "^" | "="}${string}`
    ? Record<string, unknown>
    : Record<Names<Content> & string, NonNullable<unknown> | null>;

/** A prompt that can be changed without a deploy. List it in `createApp({ prompts })`, which checks it. */
export function definePrompt<
  Content extends string,
  Schema extends StandardSchemaV1 | undefined = undefined,
  Model extends string | undefined = undefined,
>(
  options: Omit<PromptOptions, "content" | "variables" | "model"> & {
    content: Content;
    variables?: Schema;
    model?: Model;
  },
): Prompt<
  Schema extends StandardSchemaV1 ? StandardSchemaV1.InferInput<Schema> : VariablesIn<Content>,
  Model extends string ? string : string | undefined
>;
export function definePrompt(options: PromptOptions): Prompt<unknown> {
  const prompt: Prompt<unknown> = {
    id: options.id,
    resolve: (variables, { key } = {}) => resolvePrompt(options.id, variables, { key }),
  };
  givenOptions.set(prompt, options);
  return prompt;
}
