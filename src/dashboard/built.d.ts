/** Written by scripts/build-dashboard.ts. Each file's name has a hash of its content. */
declare const built: {
  script: string;
  preload: string[];
  style: string;
  icon: string;
  /** Gzipped, in base64. */
  files: Record<string, string>;
};
export default built;
