const [major, minor] = process.versions.node.split('.').map(Number)

export const isNodeNewEnough = major > 22 || (major === 22 && minor >= 19)

export const NODE_NEEDED = `edgemcp needs Node 22.19 or later, as wrangler does, and this is ${process.version}.
Install Node 24 from https://nodejs.org, and try again.`
