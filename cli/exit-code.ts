export const ExitCode = {
  Done: 0,
  /** The command ran, and found something that needs a person. */
  FoundFaults: 1,
  /** Wrong arguments, or any error that a command throws. */
  CouldNotRun: 2,
} as const;
