// What the scripts share: where things are, and how to run a command. Needs no installed package.
import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const root = fileURLToPath(new URL('..', import.meta.url))
export const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
export const write = (path, text) => writeFileSync(join(root, path), text)

/** Runs a command from the project's root, and ends the script if it fails. Gives stdout when that is piped. */
export function run(command, args, { env, ...options } = {}) {
  const result = spawnSync(command, args, {
    cwd: root,
    stdio: 'inherit',
    encoding: 'utf8',
    maxBuffer: Infinity,
    shell: process.platform === 'win32' && command === 'npm',
    env: { ...process.env, ...env },
    ...options,
  })
  if (result.error) console.error(`Could not run ${command}: ${result.error.message}`)
  if (result.status !== 0) process.exit(result.status ?? 1)
  return result.stdout
}

/** Installs a folder's locked packages, unless that was done since the lock file changed. */
export function install(folder) {
  const cwd = join(root, folder)
  const installed = join(cwd, 'node_modules/.package-lock.json')
  if (existsSync(installed) && statSync(installed).mtimeMs >= statSync(join(cwd, 'package-lock.json')).mtimeMs) return
  run('npm', ['ci', '--ignore-scripts', '--include=dev', '--loglevel=error'], { cwd })
}
