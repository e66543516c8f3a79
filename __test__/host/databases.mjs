// Empty databases for tests. PostgreSQL's are schemas on the server that TURNKEEP_TEST_POSTGRES names.
import { randomUUID } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { after } from 'node:test'

import { openTurnHost } from 'turnkeep/host'

import { importPeer } from '../peers/index.mjs'
import { skipOnWasm } from '../support/environment.mjs'

const SERVER = process.env.TURNKEEP_TEST_POSTGRES
const directory = mkdtempSync(join(tmpdir(), 'turnkeep-'))
const schemas = []

export async function runSql(sql, connectionString = SERVER) {
  const { default: pg } = await importPeer('pg')
  const client = new pg.Client({ connectionString })
  await client.connect()
  try {
    return (await client.query(sql)).rows
  } finally {
    await client.end()
  }
}

// After every test's own hooks, which close the hosts and end the processes that use these.
after(async () => {
  rmSync(directory, { recursive: true, force: true })
  if (schemas.length > 0) await runSql(`DROP SCHEMA IF EXISTS ${schemas.join(', ')} CASCADE`)
})

export const SQLITE = {
  name: 'SQLite',
  skip: skipOnWasm,
  create: () => ({ path: join(directory, randomUUID(), 'turns.db') }),
}

export const POSTGRES = {
  name: 'PostgreSQL',
  skip: skipOnWasm || (!SERVER && 'set TURNKEEP_TEST_POSTGRES to the URL of a server'),
  create() {
    const url = new URL(SERVER)
    schemas.push(`test_${randomUUID().replaceAll('-', '')}`)
    url.searchParams.set('schema', schemas.at(-1))
    return { postgres: url.href }
  },
}

export const DATABASES = [SQLITE, POSTGRES]

/** A host that closes when the test ends. */
export async function openHost(test, options) {
  const host = await openTurnHost(options)
  test.after(() => host.close())
  return host
}
