export const ENTRIES = ['recovery', 'snapshots', 'turn-stream', 'interactions', 'host']

/** The source of each entry point, by its name in dist/. */
export const input = {
  index: 'facade/index.ts',
  ...Object.fromEntries(ENTRIES.map((name) => [name, `facade/${name}/index.ts`])),
}

/** Imports that stay out of our bundles. */
export const isExternal = (id) => /^(node:|ws$|@aws-sdk\/)/.test(id)
