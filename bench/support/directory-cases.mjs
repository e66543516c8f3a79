// Times the directory engine on one workspace, beside git. Both heed `.gitignore`, and only ours redacts.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { appendFileSync, lstatSync, mkdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { captureDirectory, openBlobStore, restoreDirectory } from 'turnkeep/snapshots'
import { scratchDirectory } from '../inputs.mjs'
import { ShadowGit, megabytesIn } from './directory-git.mjs'
import { makeSecrets } from './snapshots-inputs.mjs'

const filesOf = (snapshot) => snapshot.files.filter((entry) => entry.kind === 'file')

/** So that neither side pays for flushing what the other, or the set-up, left unwritten. */
const flushDisks = () => spawnSync('sync')

/** `targets` has a `{ times }` for `first` and for `later` work, if there are targets. */
export async function compareWithGit(bench, name, prepare, { targets = {}, rounds = 5 } = {}) {
  const names = {
    first: `${name}: first capture`,
    unchanged: `${name}: capture with nothing changed`,
    changed: `${name}: capture with one file changed`,
    restore: `${name}: restore into an empty directory`,
    rollBack: `${name}: roll back one changed file`,
    space: `${name}: disk space after one capture`,
    laterSpace: `${name}: disk space after 100 edits, each captured`,
  }
  if (!Object.values(names).some(bench.wants)) return
  const root = scratchDirectory()
  const dir = join(root, 'workspace')
  prepare(dir)
  // Git reads a file again and again while it is as new as its index, to the second.
  await sleep(1100)
  let count = 0
  const freshPath = () => join(root, `${count++}`)
  const options = { secrets: makeSecrets(8), gitignore: true }

  const [store, git] = [freshPath(), new ShadowGit(freshPath(), dir)]
  const blobs = await openBlobStore(store)
  const capture = (into = blobs) => captureDirectory(dir, { blobs: into, ...options })
  let snapshot = await capture()
  git.capture()
  const showSpace = (title) => {
    const peer = megabytesIn(join(git.gitDir, 'objects'))
    const target = targets.later && { atMost: peer }
    if (bench.wants(title))
      bench.figure({ name: title, value: megabytesIn(store), unit: 'MB', peer, peerName: 'git', target })
  }
  showSpace(names.space)

  const editable = filesOf(snapshot).filter(({ link, size, path }) => !link && size < 50_000 && !path.includes('.git'))
  const edit = () =>
    appendFileSync(join(dir, editable[(count++ * 7919) % editable.length].path), `\n// edit ${count}\n`)
  const job = (spec) => bench.job({ peerName: 'git', target: targets.later, rounds: 5 * rounds, ...spec })
  const checkPaths = (ours, tree) =>
    assert.deepEqual(
      filesOf(ours)
        .map((entry) => entry.path)
        .toSorted(),
      git.list(tree),
    )

  await job({
    name: names.first,
    target: targets.first,
    rounds,
    async before(side) {
      const into = side === 'ours' ? await openBlobStore(freshPath()) : new ShadowGit(freshPath(), dir)
      flushDisks()
      return into
    },
    ours: capture,
    peer: (fresh) => fresh.capture(),
    check: checkPaths,
  })
  flushDisks()
  await job({ name: names.unchanged, ours: capture, peer: () => git.capture(), check: checkPaths })

  const sides = { ours: capture, peer: () => git.capture() }
  async function catchUpAndEdit(side) {
    await sides[side]()
    edit()
  }
  await job({ name: names.changed, ...sides, before: catchUpAndEdit, check: checkPaths })

  snapshot = await capture()
  git.capture()
  const checkContents = (...copies) => {
    for (const { path, link } of filesOf(snapshot)) {
      const [ours, theirs] = copies.map((copy) =>
        link ? lstatSync(join(copy, path)).size : readFileSync(join(copy, path)),
      )
      assert.deepEqual(ours, theirs, path)
    }
  }
  await job({
    name: names.restore,
    rounds,
    before() {
      const copy = freshPath()
      mkdirSync(copy)
      flushDisks()
      return copy
    },
    ours: (copy) => restoreDirectory(copy, snapshot, { blobs, ...options }).then(() => copy),
    peer(copy) {
      git.run(['checkout-index', '-a'], copy)
      return copy
    },
    check: checkContents,
  })

  git.commit()
  const rollBacks = {
    ours: () => restoreDirectory(dir, snapshot, { blobs, ...options }),
    peer: () => git.run(['reset', '-q', '--hard']),
  }
  await job({
    name: names.rollBack,
    ...rollBacks,
    before: catchUpAndEdit,
    check(ours) {
      // Git also resets modes, which we then put back.
      assert.ok(ours.written.length > 0)
      assert.equal(git.run(['status', '--porcelain']), '')
    },
  })

  if (targets.later && bench.wants(names.laterSpace)) {
    for (let edits = 0; edits < 100; edits++) {
      edit()
      await capture()
      git.capture()
    }
    showSpace(names.laterSpace)
  }
  rmSync(root, { recursive: true })
}
