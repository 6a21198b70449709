// Readers for the members of `params`. Many clients write null for "none", so it counts as absent.
import { invalidParams } from './errors.ts'
import { isObject, type JsonObject } from './json.ts'

export function requiredString(value: unknown, name: string): string {
  if (typeof value !== 'string') throw invalidParams(`"${name}" must be a string.`)
  return value
}

export function optionalString(value: unknown, name: string): string | undefined {
  return value == null ? undefined : requiredString(value, name)
}

export function requiredObject(value: unknown, name: string): JsonObject {
  if (!isObject(value)) throw invalidParams(`"${name}" must be an object.`)
  return value
}

export function optionalObject(value: unknown, name: string): JsonObject | undefined {
  return value == null ? undefined : requiredObject(value, name)
}

export function flag(value: unknown, name: string): boolean {
  if (value != null && typeof value !== 'boolean') {
    throw invalidParams(`"${name}" must be true or false.`)
  }
  return value === true
}

export function strings(value: unknown, name: string): string[] {
  if (value == null) return []
  if (!Array.isArray(value) || !value.every((item) => typeof item === 'string')) {
    throw invalidParams(`"${name}" must be an array of strings.`)
  }
  return value
}
