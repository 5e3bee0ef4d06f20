// Infers each action's arguments and options from their declarations.
declare module "commander" {
  export * from "@commander-js/extra-typings";
}
