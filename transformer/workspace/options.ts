/** What an application may pass to a bundler's plugin or to the Jest transform. */
export interface WorkspaceOptions {
  /** The tsconfig file to use. By default, each source file goes with the nearest tsconfig.json above it. */
  readonly tsconfig?: string;
}
