import { join } from 'node:path'

import { openTurnHost } from 'turnkeep/host'

import { importPeer } from '../../__test__/peers/index.mjs'
import { scratchDirectory } from '../inputs.mjs'

/** Calls `measure(name, host, location)` on an empty SQLite file, and on an empty PostgreSQL schema if there is a server. */
export async function onEachDatabase(bench, measure) {
  if (process.env.TURNKEEP_WASM === '1') return bench.skip('the host, which needs the native addon')
  async function use(name, location) {
    const host = await openTurnHost(location)
    await measure(name, host, location).finally(() => host.close())
  }
  await use('SQLite', { path: join(scratchDirectory(), 'turns.db') })

  const server = process.env.TURNKEEP_TEST_POSTGRES
  if (!server) return bench.skip('PostgreSQL: set TURNKEEP_TEST_POSTGRES to the URL of a server')
  const [url, schema] = [new URL(server), `bench_${process.pid}_${Date.now()}`]
  url.searchParams.set('schema', schema)
  const { default: pg } = await importPeer('pg')
  const pool = new pg.Pool({ connectionString: server })
  try {
    await use('PostgreSQL', { postgres: url.href })
  } finally {
    await pool.query(`DROP SCHEMA IF EXISTS ${schema} CASCADE`)
    await pool.end()
  }
}
