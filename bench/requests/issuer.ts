import { once } from 'node:events'
import { createServer } from 'node:http'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'

export const AUDIENCE = 'https://bench.example/mcp'

/** The least that an authorization server must serve, on loopback, and one token of its own. */
export async function startIssuer(): Promise<{ url: string; token: string; stop(): void }> {
  const { publicKey, privateKey } = await generateKeyPair('RS256')
  const keys = [await exportJWK(publicKey)]
  const server = createServer((request, response) => {
    const metadata = { issuer: url, jwks_uri: `${url}/keys` }
    response.end(JSON.stringify(request.url === '/keys' ? { keys } : metadata))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${server.address().port}`
  const token = await new SignJWT({ iss: url, aud: AUDIENCE, sub: 'bench', scope: 'read write' })
    .setProtectedHeader({ alg: 'RS256' })
    .setExpirationTime('2h')
    .sign(privateKey)
  return { url, token, stop: () => server.close().closeAllConnections() }
}
