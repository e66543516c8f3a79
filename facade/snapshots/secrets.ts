import type { SnapshotRedactor } from '../binding.js'
import { native } from '../native.js'
import { awaitCore } from './error.js'

/** What `String()` gives for an object that has no text of its own. */
const OPAQUE_OBJECT = /^\[object \w+\]$/

/** A Map, a Headers or a promise has no own values, so it would pass for a record of no secrets. */
const hidesItsValues = (secrets: object): boolean =>
  (Symbol.iterator in secrets && !Array.isArray(secrets)) || typeof (secrets as PromiseLike<void>).then === 'function'

/** The text of such a value is not the secret that it holds or gives. */
const hidesItsText = (value: unknown, text: string): boolean =>
  typeof value === 'function' || Array.isArray(value) || (typeof value === 'object' && OPAQUE_OBJECT.test(text))

/** Compiles a record of secrets. Call `free()` on the result when the job ends. */
export async function compileSecrets(secrets: Readonly<Record<string, string>> = {}): Promise<SnapshotRedactor> {
  if (typeof secrets !== 'object' || secrets === null || hidesItsValues(secrets))
    throw new TypeError('secrets must be an object of names and values')
  const names: string[] = []
  const values: string[] = []
  for (const [name, value] of Object.entries(secrets)) {
    if (!value) continue
    const text = `${value}`
    if (hidesItsText(value, text)) throw new TypeError(`The secret '${name}' must be a string`)
    names.push(name)
    values.push(text)
  }
  return awaitCore(() => native.compileSnapshotSecrets(names, values))
}
