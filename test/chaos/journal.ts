import { appendFileSync, readFileSync } from "node:fs";

/** `effect`: a body acted on the outside world. `unrecorded`: the runtime said that it could not record a result. */
type Kind = "effect" | "unrecorded";

/** A file that all workers append to. A line is there before the worker's next step, so no kill can hide one. */
export class Journal {
  constructor(readonly file: string) {}

  note(kind: Kind, token: string): void {
    appendFileSync(this.file, `${kind} ${token}\n`);
  }

  tokens(kind: Kind): string[] {
    const lines = readFileSync(this.file, { encoding: "utf8", flag: "a+" }).split("\n");
    return lines.filter((line) => line.startsWith(kind)).map((line) => line.slice(kind.length + 1));
  }
}
