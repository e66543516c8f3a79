type TypeName = 'string' | 'number' | 'boolean' | 'function' | 'object'

/** Throws a `TypeError` that names the argument, unless it has the type. */
export function expectType(value: unknown, type: TypeName, name: string): void {
  if (typeof value !== type || value === null)
    throw new TypeError(`${name} must be ${type === 'object' ? 'an' : 'a'} ${type}`)
}

/** Like {@link expectType}, for an option that may be left out. */
export function expectOptional(value: unknown, type: TypeName, name: string): void {
  if (value !== undefined) expectType(value, type, name)
}

/** A copy of an array, so that what the caller does to it during a pause changes nothing. */
export function copyArray<T>(value: readonly T[], name: string): T[] {
  if (!Array.isArray(value)) throw new TypeError(`${name} must be an array`)
  return value.slice()
}
