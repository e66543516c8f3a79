import assert from 'node:assert/strict'
import { inspect } from 'node:util'

const show = (value) => inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null })

/** Deep equality that also holds key order to account. `input` is shown on failure. */
export function assertSame(actual, expected, input) {
  try {
    assert.deepEqual(actual, expected)
    assert.equal(show(actual), show(expected))
  } catch (error) {
    throw new Error(`Differs for ${show(input)}\n${error.message}`, { cause: error })
  }
}
