export const EXIT = {
  /** The app refused, or the work ended badly. */
  failed: 1,
  /** The command, or a file that it names, is wrong. Nothing was sent. */
  usage: 2,
  /** The app was not reached, or did not accept the key. */
  unreachable: 3,
  /** The work goes on, or waits for a person. */
  unfinished: 4,
  interrupted: 130,
} as const;

/** Ends the command with one line, which names the cause and the fix. */
export class Failure extends Error {
  readonly exit: number;

  constructor(
    kind: keyof typeof EXIT,
    message: string,
    readonly code: string = kind,
  ) {
    super(message);
    this.exit = EXIT[kind];
  }
}
