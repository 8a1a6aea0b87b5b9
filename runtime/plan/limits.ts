export const MIB = 1024 * 1024;

export const MAX_SCOPE_LENGTH = 128;
export const MAX_KEY_LENGTH = 255;

/** 100 years: past any real retention, and far inside what a timestamp and a double can hold. */
export const MAX_DURATION_MS = 36_500 * 86_400_000;

/** Says why `text` cannot be a key, scope, tenant or other name, or gives undefined when it can. */
export function nameFault(text: string, maxLength: number): string | undefined {
  // Characters are code points, and each takes at most two UTF-16 units.
  if (text.length > maxLength && (text.length > 2 * maxLength || [...text].length > maxLength)) {
    return `is over ${maxLength} characters`;
  }
  if (text.trim() === "") return "is blank";
  if (text.includes("\0")) return "holds a NUL character";
  if (!text.isWellFormed()) return "is not well-formed text (it holds a lone surrogate)";
  return undefined;
}
