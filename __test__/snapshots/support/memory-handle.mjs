import { bytesOf } from './stores.mjs'

/**
 * A handle on nested Maps, with no shell. It is strict: `write` and `mkdir` need the parent to exist.
 * `tree` maps paths to contents, or to stats. A path that ends in `/` is a directory.
 */
export function memoryHandle(tree = {}) {
  const root = new Map()
  const top = new Map([['workspace', root]])
  const locate = (path) => {
    const names = path.split('/').filter(Boolean)
    const name = names.pop()
    return [names.reduce((directory, parent) => directory.get(parent), top), name]
  }
  const at = (path) => {
    const [directory, name] = locate(path)
    return directory.get(name)
  }
  const place = (path, node) => {
    const [directory, name] = locate(path)
    if (directory.get(name) instanceof Map) throw new Error(`EISDIR: ${path}`)
    directory.set(name, node)
  }

  for (const [path, content] of Object.entries(tree)) {
    const names = path.split('/')
    const name = names.pop()
    const enter = (directory, child) => directory.get(child) ?? directory.set(child, new Map()).get(child)
    const directory = names.reduce(enter, root)
    if (name) directory.set(name, typeof content === 'string' ? bytesOf(content) : content)
  }

  const flatten = (directory, prefix) =>
    [...directory].flatMap(([name, node]) => {
      if (!(node instanceof Map))
        return [[prefix + name, ArrayBuffer.isView(node) ? Buffer.from(node).toString() : node]]
      return node.size === 0 ? [[`${prefix}${name}/`, '']] : flatten(node, `${prefix}${name}/`)
    })

  return {
    /** The tree, in the form in which it was given. */
    tree: () => Object.fromEntries(flatten(root, '')),
    fs: {
      async lstat(path) {
        const node = at(path)
        if (node instanceof Map) return { type: 'dir', mode: 0o40755 }
        return ArrayBuffer.isView(node) ? { type: 'file', mode: 0o100644, size: node.length } : node
      },
      list: async (path) =>
        Array.from(at(path), ([name, node]) => ({
          name,
          path: `${path}/${name}`,
          type: node instanceof Map ? 'dir' : 'file',
        })),
      readBytes: async (path) => at(path),
      write: async (path, bytes) => place(path, bytes),
      mkdir: async (path) => place(path, new Map()),
      async remove(path) {
        const [directory, name] = locate(path)
        directory.delete(name)
      },
    },
  }
}
