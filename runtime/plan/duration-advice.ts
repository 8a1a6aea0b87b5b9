/** Completes the sentence `"<text>" …`. */
export function explainMalformed(text: string): string {
  if (/^-|^P.*-/i.test(text)) return "is negative";
  if (/^P[^T]*\d[YM]/i.test(text)) {
    return 'counts years or months, which have no fixed length. Use days, as in "P30D", or "PT30M" for minutes';
  }
  const suggestion = suggestIsoForm(text);
  const advice = suggestion ? `Did you mean "${suggestion}"?` : 'Write it like "PT30S", "PT24H" or "P7D"';
  return `is not an ISO-8601 duration. ${advice}`;
}

function suggestIsoForm(text: string): string | undefined {
  const [, amount, unit] = /^(?:PT?|T)?(\d+(?:\.\d+)?) ?(ms|mil|[wdhms](?!o))[a-z]*$/i.exec(text) ?? [];
  if (!amount || !unit) return undefined;
  if (unit.length > 1) return `PT${Number(amount) / 1000}S`;
  return `${/[wd]/i.test(unit) ? "P" : "PT"}${amount}${unit.toUpperCase()}`;
}
