export function thisPlatform(): string
