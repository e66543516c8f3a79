/**
 * A `Date`, or a numeral such as an environment variable holds, as the number that a comparison would take it for.
 * Anything else is left for the core to refuse.
 */
export function numeric<T extends number | undefined>(value: T): T {
  if (typeof value === 'number' || value == null || typeof value === 'symbol') return value
  return Number.isNaN(Number(value)) ? value : (Number(value) as T)
}
