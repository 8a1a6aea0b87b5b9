/** The version in package.json, which a bundle cannot read. A test keeps the two equal. */
export const VERSION = "0.2.0";
