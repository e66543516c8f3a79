// The peer of the directory suites: a shadow git repository, whose git directory lies outside the workspace.
import { execFileSync } from 'node:child_process'
import { lstatSync, readdirSync } from 'node:fs'
import { devNull } from 'node:os'
import { join } from 'node:path'

export class ShadowGit {
  constructor(gitDir, workTree) {
    this.gitDir = gitDir
    this.workTree = workTree
    this.run(['init', '--quiet', '--template='])
  }

  run(args, workTree = this.workTree) {
    const config = { GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: devNull }
    const env = { PATH: process.env.PATH, GIT_DIR: this.gitDir, GIT_WORK_TREE: workTree, ...config }
    return execFileSync('git', args, { cwd: workTree, env, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 30 }).trim()
  }

  /** Gives the tree's id. */
  capture() {
    this.run(['add', '-A'])
    return this.run(['write-tree'])
  }

  commit() {
    this.run([
      '-c',
      'user.name=bench',
      '-c',
      'user.email=bench@example.com',
      '-c',
      'gc.auto=0',
      'commit',
      '-qm',
      'bench',
    ])
  }

  /** The sorted paths in a tree. */
  list(tree) {
    return this.run(['ls-tree', '-rz', '--name-only', tree]).split('\0').filter(Boolean).toSorted()
  }
}

/** The disk space that the files in a directory take, in megabytes. */
export function megabytesIn(root) {
  const stats = readdirSync(root, { recursive: true }).map((name) => lstatSync(join(root, name)))
  return stats.filter((stat) => stat.isFile()).reduce((sum, stat) => sum + stat.blocks * 512, 0) / 1e6
}
