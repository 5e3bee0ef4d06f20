export { transcriptMessages, transcriptPieces } from "./schema.ts";
export { drizzleStorage } from "./storage.ts";
