// Imported by the original, and unused by its recovery module.
export class Sandbox {}
