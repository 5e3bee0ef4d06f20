/** The options that every command takes. They are set before a command runs. */
export const flags: { url?: string; config?: string; env?: string; json?: boolean } = {};
