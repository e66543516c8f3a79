import { execFile } from 'node:child_process'
import { lstatSync, mkdirSync, readFileSync, readdirSync, readlinkSync, writeFileSync } from 'node:fs'
import { lstat, mkdir, readFile, readdir, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'

function typeOf(stats) {
  if (stats.isFile()) return 'file'
  if (stats.isDirectory()) return 'dir'
  return stats.isSymbolicLink() ? 'symlink' : 'other'
}

/** A handle that maps `/workspace` to a real directory. `shell` is the program and arguments before `-c`. */
export function diskHandle(directory, { shell = ['sh'], env } = {}) {
  const real = (path) => directory + path.slice('/workspace'.length)
  const exec = (command, { cwd }) =>
    new Promise((resolve) => {
      const done = (error, stdout, stderr) => resolve({ stdout, stderr, exitCode: error?.code ?? 0 })
      execFile(shell[0], [...shell.slice(1), '-c', command], { cwd: real(cwd), env, maxBuffer: Infinity }, done)
    })
  return {
    process: { exec },
    fs: {
      async lstat(path) {
        try {
          const stats = await lstat(real(path))
          return { type: typeOf(stats), mode: stats.mode, size: stats.size }
        } catch (error) {
          if (error.code === 'ENOENT') return undefined
          throw error
        }
      },
      async list(path) {
        const entries = await readdir(real(path), { withFileTypes: true })
        const parent = path.replace(/\/+$/, '')
        return entries.map((entry) => ({
          name: entry.name,
          path: `${parent}/${entry.name}`,
          type: entry.isDirectory() ? 'dir' : 'file',
        }))
      },
      readBytes: (path) => readFile(real(path)),
      write: (path, bytes) => writeFile(real(path), bytes),
      mkdir: (path) => mkdir(real(path), { recursive: true }),
      remove: (path) => rm(real(path), { recursive: true, force: true }),
    },
  }
}

/** Writes files into `directory`, and gives it back. A path that ends in `/` is a directory. */
export function plant(directory, tree) {
  for (const [path, content] of Object.entries(tree)) {
    const target = join(directory, path)
    mkdirSync(path.endsWith('/') ? target : dirname(target), { recursive: true })
    if (!path.endsWith('/')) writeFileSync(target, content)
  }
  return directory
}

/** The inverse of `plant`. A symlink is `{ link }`, and an executable `{ mode, content }`. Bytes are read as Latin-1. */
export function survey(directory, prefix = '', tree = {}) {
  const names = readdirSync(join(directory, prefix))
  if (prefix && names.length === 0) tree[prefix] = ''
  for (const name of names) {
    const path = join(directory, prefix, name)
    const stats = lstatSync(path)
    if (stats.isDirectory()) survey(directory, `${prefix}${name}/`, tree)
    else if (stats.isSymbolicLink()) tree[prefix + name] = { link: readlinkSync(path, 'latin1') }
    else if (stats.mode & 0o111)
      tree[prefix + name] = { mode: stats.mode & 0o7777, content: readFileSync(path, 'latin1') }
    else tree[prefix + name] = readFileSync(path, 'latin1')
  }
  return tree
}
