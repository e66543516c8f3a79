// A PostgreSQL server of a test's own, on loopback, with TLS from a certificate authority made for it.
import { execFile, execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { appendFileSync, chmodSync, chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'

import { skipOnWasm, skipOnWindows } from '../support/environment.mjs'

const BIN = process.env.TURNKEEP_TEST_POSTGRES_BIN

export const skipWithoutServer =
  skipOnWasm || skipOnWindows || (!BIN && "set TURNKEEP_TEST_POSTGRES_BIN to the folder of PostgreSQL's programs")

export const PASSWORD = 'p@ss/wörd?'

async function freePort() {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

export async function startPrivateServer() {
  const directory = mkdtempSync(join(tmpdir(), 'turnkeep-postgres-'))
  const file = (name) => join(directory, name)
  // PostgreSQL will not run as root.
  const idOf = (flag) => Number(execFileSync('id', [flag, 'nobody']))
  const owner = process.getuid() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined
  if (owner) chownSync(directory, owner.uid, owner.gid)
  const run = (program, ...args) => promisify(execFile)(program, args, { cwd: directory, ...owner })

  async function issue(name, subject, ...extra) {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`]
    await run('openssl', 'req', '-x509', ...key, '-out', `${name}.crt`, '-subj', `/CN=${subject}`, ...extra)
    chmodSync(file(`${name}.key`), 0o600)
  }
  const signed = ['-CA', 'ca.crt', '-CAkey', 'ca.key', '-addext', 'basicConstraints=CA:FALSE']
  await issue('ca', 'Test authority')
  await issue('stranger', 'Another authority')
  await issue('server', 'localhost', ...signed, '-addext', 'subjectAltName=DNS:localhost')
  await issue('client', 'certified', ...signed)

  const port = await freePort()
  writeFileSync(file('password'), PASSWORD)
  await run(
    join(BIN, 'initdb'),
    '-D',
    'data',
    '-U',
    'app',
    '--pwfile=password',
    '-E',
    'UTF8',
    '--no-locale',
    '--no-sync',
  )
  writeFileSync(
    file('data/pg_hba.conf'),
    'local all all trust\nhostssl all certified 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 scram-sha-256\n',
  )
  appendFileSync(
    file('data/postgresql.conf'),
    `listen_addresses = '127.0.0.1'
     port = ${port}
     unix_socket_directories = '${directory}'
     ssl = on
     ssl_cert_file = '${file('server.crt')}'
     ssl_key_file = '${file('server.key')}'
     ssl_ca_file = '${file('ca.crt')}'
     # Defaults that a host must not depend on.
     synchronous_commit = off
     wal_writer_delay = 10s
     default_transaction_isolation = serializable
     fsync = off\n`,
  )

  const control = (...args) => run(join(BIN, 'pg_ctl'), '-D', 'data', '-l', 'log', '-w', ...args)
  const [start, crash] = [() => control('start'), () => control('stop', '-m', 'immediate')]
  await start()
  return {
    port,
    directory,
    file,
    start,
    crash,
    sql: (statement) =>
      run(join(BIN, 'psql'), '-h', directory, '-p', `${port}`, '-U', 'app', 'postgres', '-c', statement),
    remove: () => crash().finally(() => rmSync(directory, { recursive: true })),
  }
}
