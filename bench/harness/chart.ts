import type { Chart } from "./suite.js";

const WIDTH = 720;
const ROW = 24;
const BARS_LEFT = 130;
const LONGEST_BAR = 510;

/** Bar charts, one under another, as SVG. The first bar of each is Onceward's. */
export function drawCharts(charts: readonly Chart[]): string {
  const parts: string[] = [];
  let y = 4;
  for (const { title, bars } of charts) {
    y += ROW;
    parts.push(`<text x="16" y="${y}" font-weight="bold">${title}</text>`);
    const most = Math.max(...Object.values(bars));
    for (const [index, [name, value]] of Object.entries(bars).entries()) {
      y += ROW;
      const length = Math.max(1, Math.round((value / most) * LONGEST_BAR));
      parts.push(
        `<text x="${BARS_LEFT - 8}" y="${y}" text-anchor="end">${name}</text>`,
        `<rect x="${BARS_LEFT}" y="${y - 14}" width="${length}" height="18" fill="${index === 0 ? "#1f6feb" : "#9aa4b2"}"/>`,
        `<text x="${BARS_LEFT + length + 6}" y="${y}">${value.toLocaleString("en", { maximumSignificantDigits: 3 })}</text>`,
      );
    }
    y += ROW / 2;
  }
  const frame = `xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y + 8}" font-family="sans-serif" font-size="14"`;
  return `<svg ${frame}>\n<rect width="100%" height="100%" fill="#fff"/>\n${parts.join("\n")}\n</svg>\n`;
}
