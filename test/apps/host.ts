import * as esbuild from 'esbuild'
import { openPage } from '../support/browser.ts'
import { ROOT } from '../support/bundle.ts'

// What a host allows a view that declares no origins.
const POLICY =
  "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"

const HOST = `
  import { AppBridge, PostMessageTransport } from '@modelcontextprotocol/ext-apps/app-bridge'

  window.show = async (html, args, result) => {
    const frame = document.createElement('iframe')
    frame.sandbox = 'allow-scripts'
    frame.csp = ${JSON.stringify(POLICY)}
    frame.style = 'width: 600px; height: 300px'
    document.body.append(frame)
    const info = { name: 'host', version: '1.0.0' }
    window.bridge = new AppBridge(null, info, { serverTools: {} }, { hostContext: { theme: 'dark' } })
    bridge.oncalltool = (params) => callTool(params)
    bridge.onerror = (error) => reportError(error)
    bridge.onsizechange = ({ height }) => { window.viewHeight = height }
    bridge.oninitialized = async () => {
      await bridge.sendToolInput({ arguments: args })
      await bridge.sendToolResult(result)
    }
    await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow))
    frame.srcdoc = html
  }`

/** Calls a tool and shows its view in Chromium, behind the official host bridge. */
export async function showView(client, name, args) {
  const { outputFiles } = await esbuild.build({
    stdin: { contents: HOST, resolveDir: ROOT },
    bundle: true,
    write: false,
  })
  const { tools } = (await client.request('tools/list')).result
  const uri = tools.find((tool) => tool.name === name)._meta.ui.resourceUri
  const [{ text }] = (await client.request('resources/read', { uri })).result.contents
  const { result } = await client.call(name, args)

  const page = await openPage()
  const errors = []
  page.on('pageerror', (error) => errors.push(error.message))
  await page.exposeFunction('callTool', async (params) => {
    const reply = await client.call(params.name, params.arguments)
    if (reply.error) throw new Error(reply.error.message)
    return reply.result
  })
  await page.addScriptTag({ content: outputFiles[0].text })
  await page.evaluate((given) => window.show(...given), [text, args, result])
  return { page, view: page.frameLocator('iframe'), errors }
}
