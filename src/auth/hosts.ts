const LOOPBACK =
  /^https?:\/\/(?:(?:[\w-]+\.)*localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?(?:\/|$)/i

/** Whether a URL or an origin is on this machine. */
export function isLoopback(url: string): boolean {
  return LOOPBACK.test(url)
}

export function isSecure(url: string): boolean {
  return URL.parse(url)?.protocol === 'https:' || (URL.canParse(url) && isLoopback(url))
}
