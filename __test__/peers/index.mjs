// Packages resolve from the file that imports them, so tests reach this folder's packages through here.
import { createRequire } from 'node:module'

/** Imports a package of this folder, such as `miniflare`. */
export const importPeer = (name) => import(name)

/** The path of a CommonJS package's entry, or of a file in one. */
export const resolvePeer = createRequire(import.meta.url).resolve

/** An entry point of the TypeScript original: `sandbox`, `turn-stream` or `interactions`. */
export const importOriginal = (entry) => importPeer(`@tangle-network/agent-app/${entry}`)
