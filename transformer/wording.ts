const MAX_QUOTED_LENGTH = 80;

/** Controls, line breaks, and the invisible characters that reorder or hide text. */
const UNPRINTABLE = /[\p{C}\p{Zl}\p{Zp}]/gu;

/** A user's text, made fit for one line of a terminal. The escapes are JSON's, so JSON stays JSON. */
export function printable(text: string): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(UNPRINTABLE, (character) => character.replace(/./gs, escaped));
}

/** A name or a piece of code, as a message shows it. */
export function quote(text: string, mark = "'"): string {
  return mark + (text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text) + mark;
}

/** An attribute's value, as a message shows it. */
export function quoteValue(text: string): string {
  return quote(text, '"');
}

/** Suggests the candidate nearest to a misspelt name, or else lists the candidates after `introduction`. */
export function suggest(name: string, candidates: readonly string[], introduction: string): string {
  const [nearest] = candidates
    .filter((candidate) => Math.abs(candidate.length - name.length) <= tolerance(candidate))
    .map((candidate) => ({ candidate, distance: editDistance(name.toLowerCase(), candidate.toLowerCase()) }))
    .filter(({ candidate, distance }) => distance <= tolerance(candidate))
    .sort((one, other) => one.distance - other.distance);
  if (nearest) return `Did you mean ${quote(nearest.candidate)}?`;
  if (candidates.length === 0) return `${introduction} none.`;
  const shown = candidates.slice(0, 8).map((candidate) => quote(candidate));
  return `${introduction} ${shown.join(", ")}${candidates.length > shown.length ? " and more" : ""}.`;
}

function tolerance(candidate: string): number {
  return Math.ceil(candidate.length * 0.4);
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let step = 0; step < from.length; step++) {
    let diagonal = 0;
    let left = step;
    row = row.map((above, index) => {
      const replaced = index === 0 ? Infinity : diagonal + Number(from[step] !== to[index - 1]);
      left = Math.min(left + 1, above + 1, replaced);
      diagonal = above;
      return left;
    });
  }
  return row[to.length] ?? 0;
}
