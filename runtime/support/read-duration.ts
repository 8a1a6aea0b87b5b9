import { InvalidArgumentError } from "../errors.js";
import { OptionReader } from "./option-reader.js";

/** Reads one duration that was passed as an argument. */
export function readDuration(name: string, text: unknown, rule: { allowZero: boolean }): number | undefined {
  const reader = OptionReader.of("", { [name]: text }, [name]);
  const ms = reader.duration(name, rule);
  if (reader.faults.length > 0) throw new InvalidArgumentError(reader.faults.join(" "));
  return ms;
}
