import { MAX_SCOPE_LENGTH, nameFault } from "../plan/limits.js";
import type { OptionReader } from "../support/option-reader.js";

/** Reads each entry of a section whose names are the application's own. */
export function readNamed<Entry>(
  options: OptionReader,
  name: string,
  read: (section: OptionReader, name: string) => Entry,
): Map<string, Entry> {
  const section = options.section(name);
  const entries = new Map<string, Entry>();
  for (const entry of section.names) {
    const fault = nameFault(entry, MAX_SCOPE_LENGTH);
    if (fault) section.refuse(entry, `has a name that ${fault}`);
    entries.set(entry, read(section, entry));
  }
  return entries;
}
