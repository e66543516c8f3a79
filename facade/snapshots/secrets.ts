import type { SnapshotRedactor } from '../binding.js'
import { native } from '../native.js'
import { awaitCore } from './error.js'

/** What `String()` gives for an object that has no text of its own. */
const OPAQUE_OBJECT = /^\[object \w+\]$/

/** These have no own values, so they would pass for a record of no secrets. */
const HIDES_ITS_VALUES = /^\[object (Map|Set|Promise)\]$/

/** Compiles a record of secrets. Call `free()` on the result when the job ends. */
export async function compileSecrets(secrets: Readonly<Record<string, string>> = {}): Promise<SnapshotRedactor> {
  if (typeof secrets !== 'object' || secrets === null || HIDES_ITS_VALUES.test(Object.prototype.toString.call(secrets)))
    throw new TypeError('secrets must be an object of names and values')
  const names: string[] = []
  const values: string[] = []
  for (const [name, value] of Object.entries(secrets)) {
    if (!value) continue
    const text = `${value}`
    if (typeof value === 'object' && OPAQUE_OBJECT.test(text))
      throw new TypeError(`The secret '${name}' must be a string`)
    names.push(name)
    values.push(text)
  }
  return awaitCore(() => native.compileSnapshotSecrets(names, values))
}
