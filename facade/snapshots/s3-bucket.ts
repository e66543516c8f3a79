/** What turnkeep calls on an `S3Client`. */
export interface S3ClientLike {
  send(command: never): Promise<unknown>
}

type Body = AsyncIterable<Uint8Array> & { transformToByteArray(): Promise<Uint8Array> }

interface Replies {
  GetObject: { Body: Body }
  HeadObject: { ContentLength: number }
  PutObject: unknown
  CreateMultipartUpload: { UploadId: string }
  UploadPart: { ETag: string }
  CompleteMultipartUpload: unknown
  AbortMultipartUpload: unknown
}

type Commands = Record<`${keyof Replies}Command`, new (input: object) => unknown>

let commands: Promise<Commands> | undefined

async function importCommands(): Promise<Commands> {
  // Inside `try`, bundlers accept that the package may be absent.
  try {
    return (await import('@aws-sdk/client-s3')) as Commands
  } catch (cause) {
    throw new Error('s3BlobStore needs the AWS SDK: run `npm install @aws-sdk/client-s3`', { cause })
  }
}

const isNamed = (error: unknown, name: string): boolean => (error as Error | undefined)?.name === name

/** The keys under one prefix of one bucket. */
export class S3Bucket {
  #isKnownToExist = false

  constructor(
    private readonly client: S3ClientLike,
    private readonly name: string,
    private readonly prefix: string,
  ) {}

  async send<Name extends keyof Replies>(name: Name, key: string, input?: object): Promise<Replies[Name]> {
    if (typeof key !== 'string' || !key) throw new TypeError('key must be a string that is not empty')
    const Command = (await (commands ??= importCommands()))[`${name}Command`]
    const command = new Command({ Bucket: this.name, Key: this.prefix + key, ...input })
    const reply = await this.client.send(command as never)
    this.#isKnownToExist = true
    return reply as Replies[Name]
  }

  async open(key: string): Promise<Body | null> {
    try {
      return (await this.send('GetObject', key)).Body
    } catch (error) {
      if (!isNamed(error, 'NoSuchKey')) throw error
      this.#isKnownToExist = true
      return null
    }
  }

  async head(key: string): Promise<{ size: number } | null> {
    try {
      return { size: (await this.send('HeadObject', key)).ContentLength }
    } catch (error) {
      if (!isNamed(error, 'NotFound')) throw error
    }
    if (this.#isKnownToExist) return null
    // A reply to HEAD has no body, so only a GET can tell a missing key from a missing bucket.
    const arrived = await (await this.open(key))?.transformToByteArray()
    return arrived ? { size: arrived.byteLength } : null
  }
}
