// npm runs `prepare` in a checkout, and also twice in the temporary clone behind a git URL: once
// with the first variable below, and once with the depending project as its prefix.
import { realpathSync } from 'node:fs'

const { _PACOTE_NO_PREPARE_: inClone, npm_config_local_prefix: prefix, npm_command } = process.env
const isDependency = inClone || !prefix || realpathSync(prefix) !== realpathSync('.')

// npx in a checkout links it, which comes here too, and needs nothing done.
if (npm_command !== 'exec') await import(isDependency ? './compile.js' : './ensure-node.js')
