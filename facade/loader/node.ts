export function load(): unknown {
  return require(`./turnkeep.${process.platform}-${process.arch}-gnu.node`)
}
