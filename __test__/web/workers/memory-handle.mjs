/** A sandbox handle over a Map from absolute paths to bytes, for runtimes with no disk. */
export function memoryHandle(files) {
  const folders = new Map([['/workspace', new Map()]])
  function add(path, type) {
    const slash = path.lastIndexOf('/')
    const parent = path.slice(0, slash)
    if (type === 'dir' && !folders.has(path)) folders.set(path, new Map())
    if (!folders.has(parent)) add(parent, 'dir')
    folders.get(parent).set(path, { name: path.slice(slash + 1), path, type })
  }
  for (const path of files.keys()) add(path, 'file')

  return {
    fs: {
      list: async (path) => [...folders.get(path).values()],
      readBytes: async (path) => files.get(path),
      mkdir: async (path) => add(path, 'dir'),
      async write(path, bytes) {
        files.set(path, bytes)
        add(path, 'file')
      },
      async lstat(path) {
        if (files.has(path)) return { type: 'file', mode: 0o644, size: files.get(path).length }
        return folders.has(path) ? { type: 'dir', mode: 0o755 } : undefined
      },
    },
  }
}
