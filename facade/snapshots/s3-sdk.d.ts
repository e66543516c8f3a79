// An optional peer, which is not installed to build turnkeep.
declare module '@aws-sdk/client-s3'
